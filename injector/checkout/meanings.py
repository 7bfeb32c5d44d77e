"""What a word means in one checkout. The user's own modules come first, and are never taken for the catalogue's."""

from dataclasses import dataclass

from yoloinject.catalogue.names import resolve
from yoloinject.catalogue.spelling import plain
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import CATALOGUE
from yoloinject.errors import Refusal


@dataclass(frozen=True)
class Meaning:
    key: str  # of an injected module, or of an entry of the catalogue
    class_name: str | None = None  # as this checkout spells it, where the word names one class
    note: str = ""  # how a name from papers relates to it


def meaning_of(checkout: Checkout, word: str) -> Meaning | None:
    if found := injected_meaning(checkout, word):
        return found
    if not (name := resolve(word)):
        return None
    key = name.entry.key
    ensure_key_is_free(checkout, key, f"{word} means the catalogue's {key}")
    if name.class_name in name.entry.manifest.class_names and key in checkout.records:
        return Meaning(key, checkout.records[key].prefix + name.class_name, name.note)
    return Meaning(key, name.class_name, name.note)


def injected_meaning(checkout: Checkout, word: str) -> Meaning | None:
    """Return the injected module that has this key or this class, in any letter case."""
    owners = {name: record.key for name, (record, _) in checkout.injected_classes.items()}
    if word in owners and owners[word] != word.lower():
        return Meaning(owners[word], word)
    if word.lower() in checkout.traces:
        return Meaning(word.lower())
    same_letters = (Meaning(key, name) for name, key in owners.items() if name.lower() == word.lower())
    return next(same_letters, None) or _in_another_style(checkout, word)


def own_source(checkout: Checkout, key: str) -> str | None:
    """Return the name of the user's file or folder, if that is what has this key here."""
    trace = checkout.traces.get(key)
    return trace.source if trace and trace.source != CATALOGUE else None


def ensure_key_is_free(checkout: Checkout, key: str, wish: str) -> None:
    """Refuse to use the catalogue's entry where the user's own module has its key. `wish` says who wants it."""
    if source := own_source(checkout, key):
        raise Refusal(
            f"{wish}, but the key {key} is taken by a module from your own file, {source}",
            "Yours stays, since its checkpoints need that key. Use the catalogue's in another checkout, which "
            f"`yoloinject init FOLDER` makes. Or, if no checkpoint needs yours, run `yoloinject remove {key}` first.",
        )


def _in_another_style(checkout: Checkout, word: str) -> Meaning | None:
    """Look among the names that only this checkout has: the user's own, and those with a prefix."""
    for record in checkout.records.values():
        if record.manifest and plain(record.key) == plain(word):
            return Meaning(record.key)
    for name, (record, _) in checkout.injected_classes.items():
        if (record.manifest or record.prefix) and plain(name) == plain(word):
            return Meaning(record.key, name)
    return None
