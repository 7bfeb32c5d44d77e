"""The whole parts that a request names, in the order in which they go into a model."""

from yoloinject.checkout.checkout import Checkout
from yoloinject.variants.request import Changes
from yoloinject.variants.revision import WholePart


def whole_parts(checkout: Checkout, changes: Changes) -> list[WholePart]:
    """P5 is dropped after the neck is in, so that the neck still draws on the deepest features."""
    parts: list[WholePart] = []

    # New levels, or a shorter backbone

    # The neck

    # The outputs that go

    # The backbone

    # The head

    return parts
