"""Find entries by scanning the catalogue's folder, so that there is no list to keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tomli

from yoloinject import modules
from yoloinject.catalogue.joining import joined
from yoloinject.catalogue.losses import LOSSES, find_loss, loss_names
from yoloinject.catalogue.manifest import KEY, Manifest, parse_manifest
from yoloinject.errors import Refusal, did_you_mean

CATALOGUE = Path(modules.__file__).parent


@dataclass(frozen=True)
class Entry:
    key: str
    manifest: Manifest
    path: Path  # its Python source
    tidied: str = ""  # that source as it is injected, where it differs from the file
    stored: bool = False  # recovered from its injected file, so its imports and names fit the checkout already

    @property
    def code(self) -> str:
        return self.tidied or joined(self.path)

    @property
    def bundled(self) -> bool:
        return self.path.parent.parent == CATALOGUE


def keys() -> list[str]:
    """Return the keys of the modules. The losses are one more entry, which people name by any loss."""
    return [key for key in _folders() if key != LOSSES]


def is_bundled(key: str) -> bool:
    return key in _folders()


def all_entries() -> list[Entry]:
    return [_bundled(key) for key in keys()]


def find_entry(word: str) -> Entry:
    """Return the bundled entry with this key, in any letter case; or the one that holds this loss."""
    if is_bundled(word.lower()):
        return _bundled(word.lower())
    if find_loss(word):
        return _bundled(LOSSES)
    raise Refusal(
        f"there is no module {word!r}",
        f"{explain_name(word) or did_you_mean(word, [*keys(), *loss_names()])} See `yoloinject list`.",
    )


def with_needs(entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries that have code to inject, each after those that it needs."""
    named = {entry.key: entry for entry in entries}
    found: dict[str, Entry] = {}
    for entry in entries:
        for each in [*with_needs([find_entry(key) for key in entry.manifest.needs]), entry]:
            found.setdefault(each.key, named.get(each.key, each))
    return [entry for entry in found.values() if entry.manifest.has_code]


def owner_of(name: str) -> Entry | None:
    """Return the entry with this key, else with this class, else with this as one of its names elsewhere."""
    entries = all_entries()
    spellings = [(entry, [entry.key]) for entry in entries] + [(entry, entry.manifest.class_names) for entry in entries]
    spellings += [(entry, [row.name for row in entry.manifest.stock_blocks]) for entry in entries]
    spellings += [(entry, list(entry.manifest.other_names)) for entry in entries]
    return next((entry for entry, names in spellings if name.lower() in map(str.lower, names)), None)


def explain_name(name: str) -> str:
    """Say, with a leading space, which entry a class name or a community name belongs to; or nothing."""
    if not (entry := owner_of(name)):
        return ""
    relations = {other.lower(): f"{other}: {text}" for other, text in entry.manifest.other_names.items()}
    ours = next((each for each in entry.manifest.class_names if each.lower() == name.lower()), None)
    supplies = f" `yoloinject add {entry.key}` supplies {ours or next(iter(entry.manifest.class_names), 'it')}."
    return supplies if ours or name.lower() not in relations else f" {relations[name.lower()]}{supplies}"


def load_folder(folder: Path) -> Entry:
    """Load an entry from a folder that holds `manifest.toml` and `module.py`. The folder's name is its key."""
    path, key = folder / "manifest.toml", folder.name.lower()
    templates = {name: file for name in ("neck", "head") if (file := folder / f"{name}.yaml.jinja").is_file()}
    if not path.is_file() or not (templates or (folder / "module.py").is_file()):
        raise Refusal(f"{folder} needs a manifest.toml and a module.py", "`yoloinject new KEY` scaffolds both.")
    if not KEY.fullmatch(key):
        raise Refusal(f"{folder}: a key is made of a-z, digits and _, and starts with a letter", "Rename the folder.")
    try:
        data = tomli.loads(path.read_text(encoding="utf-8-sig"))
        data |= {name: file.read_text(encoding="utf-8-sig") for name, file in templates.items()}
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not valid UTF-8 TOML: {error}", "Correct it and try again.") from error
    return Entry(key, parse_manifest(data, str(path)), folder / "module.py")


@cache
def _folders() -> list[str]:
    return sorted(path.parent.name for path in CATALOGUE.glob("*/manifest.toml"))


@cache
def _bundled(key: str) -> Entry:
    return load_folder(CATALOGUE / key)
