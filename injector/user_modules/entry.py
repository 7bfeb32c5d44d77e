"""Build the entry for a user's own file or folder, and check what it imports."""

from dataclasses import replace
from pathlib import Path

from yoloinject.catalogue.entries import Entry
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.slots import slot_named
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.keys import key_for
from yoloinject.user_modules.repairs import bypassed_forwards, width_parameter
from yoloinject.user_modules.tidy import edited, read_tidy


def entry_from_file(
    path: Path, checkout: Checkout, wanted: str | None, slot: str | None, key: str | None
) -> tuple[Entry, str]:
    """Return the entry, and a sentence that says what was inferred."""
    file = OwnFile(read_tidy(path), checkout)
    rows, evidence = file.public_classes(wanted, slot)
    row, name = rows[0], rows[0].name
    splices = bypassed_forwards(file)
    if slot_named(row.slot).takes_one_width and file.takes_no_width(name):
        splices.append(width_parameter(file, name))
    file = OwnFile(edited(file.source, splices), checkout)

    key = key or key_for(path, name, checkout)
    meaning = f"a twin of {row.parent}" if row.parent else slot_named(row.slot).meaning
    inferred = f"{shown(path)}: injecting {name} as {key}, in the slot `{row.slot}` ({meaning}), since {evidence}."
    inferred += "".join(f" {each.name} is a twin of {each.parent}." for each in rows[1:])
    return Entry(key, file.manifest(rows), path, file.source.text), inferred


def entry_from_folder(entry: Entry, checkout: Checkout, key: str | None) -> Entry:
    if entry.bundled:
        return entry
    if entry.manifest.stock_blocks:
        cause = f"{shown(entry.path.parent)}: [[stock_blocks]] is only for the catalogue"
        raise Refusal(cause, "Delete it. To place a stock block, give its name to `yaml --module`.")
    if not entry.manifest.classes:
        folder, option = entry.path.parent, "--neck" if entry.manifest.neck else "--head"
        raise Refusal(
            f"{shown(folder)} has no code to add", f"Give it to `yoloinject yaml`: {command_line(option, folder)}"
        )
    key = key or key_for(entry.path.parent, entry.manifest.classes[0].name, checkout)
    return replace(entry, key=key, tidied=read_tidy(entry.path).text)
