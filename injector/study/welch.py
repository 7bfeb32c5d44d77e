"""The difference between two models' scores over seeds, and how far it can be trusted."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.stats import ttest_ind

CONFIDENCE = 0.95
UNDETECTABLE = "no detectable difference"
INCONCLUSIVE = "nothing can be concluded"


@dataclass(frozen=True)
class Difference:
    estimate: float
    low: float | None
    high: float | None
    verdict: str


def difference(variant: Sequence[float], baseline: Sequence[float]) -> Difference:
    """Return the variant's mean minus the baseline's, with Welch's interval."""
    estimate = fmean(variant) - fmean(baseline)
    # Scores that never vary, as when nothing was learnt, give no measure of the noise.
    if min(len(variant), len(baseline)) < 2 or stdev(variant) == stdev(baseline) == 0:
        return Difference(estimate, None, None, INCONCLUSIVE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # scipy's, where one side does not vary
        low, high = map(float, ttest_ind(variant, baseline, equal_var=False).confidence_interval(CONFIDENCE))
    if low > 0:
        return Difference(estimate, low, high, "higher")
    if high < 0:
        return Difference(estimate, low, high, "lower")
    return Difference(estimate, low, high, UNDETECTABLE)
