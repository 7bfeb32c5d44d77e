import pytest
from torch import nn

from tests.modules.support import check_example, every_entry_with_maths, examples
from tests.support.fingerprints import fingerprint
from tests.support.subjects import source


@examples(hosted=False)
def test_counts_and_fingerprints(key, example):
    check_example(example, source(key))


def test_the_documented_fingerprint_of_a_module_that_returns_its_input():
    assert fingerprint(nn.Identity(), [(2, 64, 12, 20)], 1) == pytest.approx(
        [0.9993, -0.6379, 0.4821, -1.3964], abs=1e-4
    )


@every_entry_with_maths
def test_every_entry_is_pinned_by_a_fingerprint(entry):
    assert any(example.fingerprint for example in entry.manifest.examples)
