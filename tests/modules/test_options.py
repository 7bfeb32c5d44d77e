"""A manifest's [options] must agree with the constructors: what it lets through builds, and nonsense does not."""

import pytest

from tests.modules.support import ENTRIES, check_trains, every_entry, extremes
from tests.support.subjects import build, noise, parameters

CASES = [
    pytest.param(entry.key, row, name, option, id=f"{row.name}-{name}")
    for entry in ENTRIES
    for row in entry.manifest.classes
    for name, option in entry.manifest.options.items()
    if name in parameters(entry.key, row)
]


@every_entry
def test_each_option_is_a_constructor_parameter(entry):
    known = {name for row in entry.manifest.placed for name in parameters(entry.key, row)}
    options = {name for name, option in entry.manifest.options.items() if option.default is None}  # not a template's
    set_by_the_row = {"c1", "c2", "s", "level", *(["scale"] if entry.manifest.group == "up" else [])}
    assert options <= known - set_by_the_row


@pytest.mark.parametrize(("key", "row", "name", "option"), CASES)
def test_the_extremes_train(key, row, name, option):
    for value in extremes(key, row, name, option):
        for c in (4, 24):
            check_trains(build(key, row, c, **{name: value}), noise(row, 2, c, 5, 6))


@pytest.mark.parametrize(("key", "row", "name", "option"), CASES)
def test_the_constructor_refuses_nonsense(key, row, name, option):
    """A yaml written by hand does not pass through the manifest."""
    bad = [] if isinstance(parameters(key, row)[name].default, bool) else [-1, 4] if option.odd else [-1]
    for value in bad:
        with pytest.raises(AssertionError if row.stock else ValueError, match=None if row.stock else name):
            build(key, row, 16, **{name: value})
