"""Find entries by scanning the catalogue's folder, so that there is no list to keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tomli

from yoloinject import modules
from yoloinject.catalogue.joining import joined
from yoloinject.catalogue.losses import LOSSES
from yoloinject.catalogue.manifest import KEY, Manifest, parse_manifest
from yoloinject.errors import Refusal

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


def find_entry(key: str) -> Entry:
    """Return the bundled entry with this key. For a word that a user has typed, see `names.entry_named`."""
    if not is_bundled(key.lower()):
        raise Refusal(f"the catalogue has no key {key!r}", "See `yoloinject list`.")
    return _bundled(key.lower())


def with_needs(entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries that have code to inject, each after those that it needs."""
    named = {entry.key: entry for entry in entries}
    found: dict[str, Entry] = {}
    for entry in entries:
        for each in [*with_needs([find_entry(key) for key in entry.manifest.needs]), entry]:
            found.setdefault(each.key, named.get(each.key, each))
    return [entry for entry in found.values() if entry.manifest.has_code]


def needed_keys(manifest: Manifest) -> list[str]:
    """Return the keys of the catalogue's entries that `add` injects together with this one."""
    return [entry.key for entry in with_needs([find_entry(key) for key in manifest.needs])]


def load_folder(folder: Path) -> Entry:
    """Load an entry from a folder that holds `manifest.toml` and `module.py`. The folder's name is its key."""
    path, key = folder / "manifest.toml", folder.name.lower()
    templates = {name: file for name in ("neck", "head") if (file := folder / f"{name}.yaml.jinja").is_file()}
    if not path.is_file() or not (templates or (folder / "module.py").is_file()):
        raise Refusal(f"{folder} needs a manifest.toml and a module.py", "`yoloinject new KEY` creates both.")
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
