"""A user's own neck: one template file, or a folder with a manifest and perhaps code."""

import re
from collections.abc import Iterator
from pathlib import Path

from yoloinject.catalogue.entries import Entry, all_entries, load_folder
from yoloinject.catalogue.manifest import Manifest, Option
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import CATALOGUE
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.user_modules.words import is_template

FILE_NAME = "neck.yaml.jinja"
BLOCK = Option("another block in place of the base's", default="")
COMMENT = re.compile(r"\{#.*?#\}|#[^\n]*", re.DOTALL)


def load_neck(checkout: Checkout, path: Path) -> Entry:
    """Return the neck at a path. A folder that has been added has its key in this checkout."""
    if is_template(path.name) and not (path.name == FILE_NAME and path.with_name("manifest.toml").is_file()):
        return _from_file(checkout, path)
    folder = path.parent if is_template(path.name) else path
    if not (folder / FILE_NAME).is_file():
        cause = f"there is no {FILE_NAME} in {shown(folder)}" if folder.is_dir() else f"{shown(path)} is no neck"
        raise Refusal(
            cause,
            "Give a template whose name ends in .yaml.jinja, or a folder such as `yoloinject new my_fpn --slot neck` "
            "writes. If a model's header names this path, ask its author for that folder.",
        )
    if not (folder / "manifest.toml").is_file():
        return _from_file(checkout, folder / FILE_NAME)
    entry = load_folder(folder)
    added = [each for each in checkout.records.values() if each.original]
    key = next((each.key for each in added if (checkout.package / each.original).resolve() == folder), entry.key)
    return Entry(key, entry.manifest, folder / FILE_NAME)


def _from_file(checkout: Checkout, path: Path) -> Entry:
    if not path.is_file():
        cure = "Check the path. If a model's header names it, ask its author for that file."
        raise Refusal(f"there is no file {shown(path)}", cure)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise Refusal(f"{shown(path)} is not saved as UTF-8", "Save it again, with the encoding UTF-8.") from error
    name = path.parent.name if path.name == FILE_NAME else path.name.partition(".")[0]
    key = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") or "neck"
    options = {"block": BLOCK} if re.search(r"\bblock\(", text) else {}
    needs = tuple(_needed_modules(checkout, text))
    return Entry(key, Manifest(key, f"From {path.name}.", group="neck", needs=needs, neck=text, options=options), path)


def _needed_modules(checkout: Checkout, text: str) -> Iterator[str]:
    """Yield the catalogue's modules whose classes the rows name. The checkout's own class of that name comes first."""
    words = set(re.findall(r",\s*(\w+)\s*,\s*\[", COMMENT.sub("", text)))
    for entry in all_entries():
        if any(not _has_its_own(checkout, name) for name in words.intersection(entry.manifest.class_names)):
            yield entry.key


def _has_its_own(checkout: Checkout, name: str) -> bool:
    if injected := checkout.injected_classes.get(name):
        return injected[0].source != CATALOGUE
    return bool(checkout.parser.main.naming(name))
