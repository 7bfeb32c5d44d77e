import pytest


def wide(*values):
    """Return a case for `parametrize` that runs only with `pytest --wide`."""
    return pytest.param(*values, marks=pytest.mark.wide)
