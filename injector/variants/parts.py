"""The whole parts that a request names, in the order in which they go into a model."""

from yoloinject.checkout.checkout import Checkout
from yoloinject.variants.heads import NewHead
from yoloinject.variants.levels.choice import Levels
from yoloinject.variants.necks import find_neck
from yoloinject.variants.own_backbones import find_backbone
from yoloinject.variants.request import Changes
from yoloinject.variants.revision import WholePart


def whole_parts(checkout: Checkout, changes: Changes) -> list[WholePart]:
    """P5 is dropped after the neck is in, so that the neck still draws on the deepest features."""
    levels = Levels(changes)
    parts: list[WholePart] = [*levels.before_neck]
    if changes.neck:
        parts.append(find_neck(checkout, changes.neck))
    parts += levels.after_neck
    if changes.backbone:
        parts.append(find_backbone(checkout, changes.backbone))
    if changes.head:
        parts.append(NewHead(checkout, changes.head))
    return parts


def closing_parts(changes: Changes) -> list[WholePart]:
    """Return what must wait until every head is in."""
    return [*Levels(changes).after_head]
