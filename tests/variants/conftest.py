import pytest

from yoloinject.checkout.checkout import Checkout


@pytest.fixture(scope="session")
def everything(stocked):
    """The checkout with the whole catalogue, read once."""
    return Checkout(stocked)
