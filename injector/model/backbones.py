"""A timm backbone is a model's first row, whose mapping has timm's name for it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `list` needs only the key, and must start quickly
    from yoloinject.checkout.checkout import Checkout
    from yoloinject.model.lookup import Model

TIMM = "timm"  # the entry's key


def backbone_name(checkout: "Checkout", model: "Model") -> str | None:
    """Return timm's name for a model's backbone, if it has one of timm's."""
    first = model.document.rows[0]
    injected = checkout.injected_classes.get(first.module)
    if not injected or injected[0].key != TIMM:
        return None
    return next((str(each["name"]) for each in first.arguments if isinstance(each, dict) and "name" in each), None)
