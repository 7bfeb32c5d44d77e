import math

import pytest

from yoloinject.study.welch import difference

# Student's sleep data, for which R's t.test gives the interval -3.3654832 to 0.2054832.
FIRST_DRUG = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
SECOND_DRUG = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def test_the_interval_is_the_one_that_r_gives():
    change = difference(FIRST_DRUG, SECOND_DRUG)
    assert (change.estimate, change.low, change.high) == pytest.approx((-1.58, -3.3654832, 0.2054832))
    assert change.verdict == "no detectable difference"


@pytest.mark.parametrize(("shift", "verdict"), [(2.3, "higher"), (2.2, "no detectable difference"), (-2.3, "lower")])
def test_three_seeds_of_equal_spread_have_four_degrees_of_freedom(shift, verdict):
    margin = 2.776445 * math.sqrt(2 / 3)  # t from a printed table
    change = difference([49 + shift, 50 + shift, 51 + shift], [49, 50, 51])
    assert (change.low, change.high) == pytest.approx((shift - margin, shift + margin), abs=1e-5)
    assert change.verdict == verdict


@pytest.mark.filterwarnings("error")
def test_variances_are_not_pooled():
    """Against a constant, only the variant's two degrees of freedom count."""
    change = difference([9, 10, 11], [5, 5, 5, 5, 5])
    assert change.high == pytest.approx(5 + 4.302653 / math.sqrt(3))


@pytest.mark.parametrize(("variant", "baseline"), [([9], [1]), ([9, 8], [1]), ([9], [1, 2]), ([9, 9], [1, 1])])
def test_nothing_is_concluded_without_a_measure_of_the_noise(variant, baseline):
    change = difference(variant, baseline)
    assert (change.low, change.high, change.verdict) == (None, None, "nothing can be concluded")
