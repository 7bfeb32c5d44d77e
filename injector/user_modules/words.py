"""From a word after `add`, or in a recipe, to an entry: the catalogue's, or a file or folder of the user's."""

from dataclasses import dataclass
from pathlib import Path

from yoloinject.catalogue.entries import Entry, is_bundled, load_folder
from yoloinject.catalogue.manifest import RENAMED, values_of
from yoloinject.catalogue.names import entry_named, resolve
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import Record
from yoloinject.console import command_line
from yoloinject.errors import Refusal


@dataclass(frozen=True)
class OwnOptions:
    """What the user has said about their own file."""

    class_name: str | None = None
    slot: str | None = None
    key: str | None = None
    settings: tuple[str, ...] = ()  # such as "mode='soft'"

    @property
    def values(self) -> dict[str, object]:
        return values_of(self.settings)


def is_file(word: str) -> bool:
    return word.lower().endswith(".py")


def is_template(word: str) -> bool:
    return word.lower().endswith(".jinja")


def split_class(word: str) -> tuple[str, str]:
    """Split a recipe's `blocks/gate.py:Gate` into the file and the class. Any other word has no class."""
    file, _, name = word.rpartition(":")
    return (file, name) if is_file(file) and name.isidentifier() else (word, "")


def is_stored_model(word: str) -> bool:
    return word.lower().endswith((".pt", ".yaml", ".yml"))


def is_path(word: str, folder: Path = Path()) -> bool:
    """Tell whether a word names a file or folder of the user's, seen from this folder."""
    has_manifest = not is_bundled(word.lower()) and (folder / word / "manifest.toml").is_file()
    return is_file(word) or is_template(word) or Path(word).name != word or has_manifest


def entry_for(word: str, checkout: Checkout, python: Path, own: OwnOptions, *, run: bool) -> tuple[Entry, str]:
    """Return the entry that a word means, and what had to be inferred about it, or what else it is called.

    `run` allows a trial run of the user's file.
    """
    if not is_path(word):
        name = resolve(word)
        return entry_named(word), name.note if name else ""

    if is_template(word):
        raise Refusal(f"{word} has no code to add", f"Give it to `yoloinject yaml`: {command_line('--neck', word)}")

    from yoloinject.user_modules.entry import entry_from_file, entry_from_folder

    if is_file(word):
        return entry_from_file(Path(word), checkout, python, own, run=run)
    return entry_from_folder(load_folder(Path(word).resolve()), checkout, python, own.key, run=run)


def options_of(record: Record) -> OwnOptions:
    """Return the options with which a user's own module is added again as it was."""
    assert record.manifest
    first, *others = record.manifest.classes
    # With --class, a file's other blocks are registered only if they are named after that class.
    if is_file(record.source) and all(each.name.endswith(f"_{first.name}") for each in others):
        name = next(iter(first.models), first.name)
        if first.reads and f"class _{name}(" not in record.body:
            name = name.removesuffix(RENAMED)
        return OwnOptions(name, first.slot, record.key, record.manifest.settings)
    return OwnOptions(key=record.key, settings=record.manifest.settings)
