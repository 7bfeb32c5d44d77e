"""The key of a user's own module. It names the injected file, and so stands in every checkpoint."""

import re
from pathlib import Path

from yoloinject.catalogue.entries import is_bundled
from yoloinject.catalogue.losses import LOSSES, find_loss, loss_names
from yoloinject.catalogue.manifest import KEY, RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import meaning_of
from yoloinject.checkout.records import CATALOGUE
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.slots import slot_named
from yoloinject.slots._own_loss import loss_functions


def key_for(path: Path, first: RowClass, checkout: Checkout) -> str:
    """Return a key that cannot be taken for the catalogue's, unless the module has that key here already."""
    # A Chinese file name could not be part of a module's name.
    plain = next(filter(KEY.fullmatch, (_as_key(path.stem), _as_key(first.name))), None)
    if not plain:
        raise Refusal(f"{shown(path)}: neither the file's name nor the class's is plain ASCII", "Give it a --key.")
    if len(earlier := injected_from(path, checkout)) == 1 and _holds(checkout, earlier[0], first.name):
        return earlier[0]
    trace = checkout.traces.get(plain)
    is_a_loss = plain in loss_names() and not slot_named(first.slot).is_row
    if (is_bundled(plain) or is_a_loss) and (not trace or trace.source in (None, CATALOGUE)):
        return f"my_{plain}"
    return plain


def injected_from(path: Path, checkout: Checkout) -> list[str]:
    """Return the keys of the modules that came from a file or folder of this name."""
    names = (path.name.casefold(), f"{path.name.casefold()}/")
    return [key for key, trace in checkout.traces.items() if (trace.source or "").casefold() in names]


def keys_meant_by(word: str, checkout: Checkout) -> list[str]:
    """Return the injected modules that a word names: a key, a path as it was added, or any other of their names."""
    has_losses = LOSSES in checkout.traces and checkout.traces[LOSSES].source == CATALOGUE
    losses = [LOSSES] if has_losses and find_loss(word) else []
    if named := checkout.traces.get(word.lower()):  # `add focal` injects a module and the losses
        return [named.key, *(losses if named.source == CATALOGUE else [])]
    if losses:
        return losses
    path = Path(word)
    trace = checkout.traces.get(_as_key(path.stem))
    if own := injected_from(path, checkout) or ([trace.key] if trace and trace.source != CATALOGUE else []):
        return own
    meaning = meaning_of(checkout, word)
    return [meaning.key] if meaning and meaning.key in checkout.traces else []


def _holds(checkout: Checkout, key: str, class_name: str) -> bool:
    record = checkout.records.get(key)
    names = [*checkout.traces[key].names, *loss_functions(record.manifest if record else None)]
    return any(name.endswith(class_name) for name in names)


def _as_key(word: str) -> str:
    return re.sub(r"[ .-]+", "_", word.lower())
