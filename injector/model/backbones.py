"""A backbone from timm or from a user's file is a model's first row, whose mapping has the name of the model."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `list` needs only the key, and must start quickly
    from yoloinject.checkout.checkout import Checkout
    from yoloinject.model.lookup import Model

TIMM, PICK = "timm", "pick"  # the entries' keys


def backbone_name(checkout: "Checkout", model: "Model") -> str | None:
    """Return the name of a model's backbone, if it is timm's or the user's own."""
    first = model.document.rows[0]
    injected = checkout.injected_classes.get(first.module)
    if not injected or not (injected[0].key == TIMM or injected[1].models):
        return None
    return next((str(each["name"]) for each in first.arguments if isinstance(each, dict) and "name" in each), None)


def has_own_backbone(checkout: "Checkout", model: "Model") -> bool:
    injected = checkout.injected_classes.get(model.document.rows[0].module)
    return bool(injected and injected[1].models)


def is_unmeasured(checkout: "Checkout", model: "Model") -> bool:
    """Tell whether the row of a user's backbone has no channels, as in a dry run."""
    return has_own_backbone(checkout, model) and not any(model.document.rows[0].arguments[:1])


def split_backbone(word: str) -> tuple[str, str]:
    """Return the two parts of `starnet:starnet_s2` or `./starnet.py:starnet_s2`. The second may be empty."""
    source, _, name = word.rpartition(":")
    is_drive = len(source) == 1 and not name.isidentifier()
    return (source, name) if source and not is_drive else (word, "")
