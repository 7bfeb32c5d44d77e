"""The kinds of part. Each is one file here, named after it, that defines `SLOT`. Nothing lists them."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

from yoloinject.errors import Refusal

if TYPE_CHECKING:
    from yoloinject.catalogue.manifest import Manifest, RowClass
    from yoloinject.slots._base import Slot

SLOT_NAMES = sorted(module.name for module in iter_modules(__path__) if not module.name.startswith("_"))


def slot_named(name: str) -> "Slot":
    if name not in SLOT_NAMES:
        raise Refusal(f"there is no kind {name!r}", f"Choose from {', '.join(SLOT_NAMES)}.")
    slot: Slot = import_module(f"{__name__}.{name}").SLOT
    return slot


def all_slots() -> list["Slot"]:
    return [slot_named(name) for name in SLOT_NAMES]


def twin_of(row: "RowClass") -> str:
    """Return the stock block that the parser treats this class like; nothing if it has a branch of its own."""
    return row.parent or slot_named(row.slot).twin


def is_attention(manifest: "Manifest") -> bool:
    """Tell whether an entry is attention that keeps its input's channels, and so may go inside another's units."""
    attaches = any(hosting.form == "attach" for hosting in manifest.hosting)
    is_layer = any(slot_named(row.slot).takes_one_width for row in manifest.classes[:1])
    return attaches or (manifest.group == "attention" and is_layer and bool(manifest.hosting))


def makes_rows(manifest: "Manifest") -> bool:
    """Tell whether an entry goes into a model's rows, as all but the losses do."""
    return all(slot_named(row.slot).is_row for row in manifest.classes)
