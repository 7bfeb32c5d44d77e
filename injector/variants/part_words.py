"""Which entry the word after `--neck` or `--head` means."""

from collections.abc import Callable

from yoloinject.catalogue.entries import all_entries
from yoloinject.catalogue.manifest import Manifest
from yoloinject.catalogue.names import look_up, resolve
from yoloinject.catalogue.spelling import correction
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import injected_meaning
from yoloinject.errors import Refusal


def find_part(checkout: Checkout, word: str, part: str, is_part: Callable[[Manifest], bool]) -> tuple[str, Manifest]:
    """Return a key and its manifest. `part` is "neck" or "head", and `is_part` tells whether an entry has one."""
    bundled = {entry.key: entry.manifest for entry in all_entries() if is_part(entry.manifest)}
    injected = {key: checkout.manifest(key) for key in checkout.records if is_part(checkout.manifest(key))}
    here, name = injected_meaning(checkout, word), resolve(word)
    if here and here.key in injected:
        return here.key, injected[here.key]
    if name and name.entry.key in bundled:
        return name.entry.key, name.entry.manifest

    choices = sorted(bundled | injected)
    choose = f"Choose from {', '.join(choices)}."
    if name:
        key = name.entry.key
        raise Refusal(f"{word} is not a {part}", f"{choose} `yoloinject show {key}` says how to use {key}.")
    namesake = look_up(word)
    hint = namesake.note if namesake else correction(word, choices)
    own = f"For a {part} of your own, see docs/parts.md."
    raise Refusal(f"there is no {part} {word!r} in the catalogue", f"{hint} {choose} {own}")
