"""Plan `add` and `sync`: make sure that these entries are in the checkout, current and wired."""

from collections.abc import Sequence
from dataclasses import replace

from yoloinject.catalogue.entries import Entry, find_entry, keys
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import Record
from yoloinject.checkout.source import Source
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.changes import Change, Plan
from yoloinject.plan.collisions import check_collisions, collision_warnings
from yoloinject.plan.injected import render_entry, stored_entry
from yoloinject.plan.wiring import wire


def plan_add(checkout: Checkout, entries: Sequence[Entry], prefix: str | None = None) -> Plan:
    """With no prefix given, an entry that is already there keeps its own."""
    records, changes, notes = [], [], []
    for entry in entries:
        old = checkout.records.get(entry.key)
        if old:
            _check_same_entry(entry, old, prefix)
        if old and old.edited:
            notes.append(f"{shown(old.path)} has your edits, so it stays as it is.")
            records.append(_still_defined(checkout, old))
            continue
        record = render_entry(entry, checkout, old.prefix if old else prefix or _lost_prefix(checkout, entry))
        _check_nothing_dropped(checkout, record)
        records.append(record)
        if not old or record.text != old.text:
            text = record.text.replace("\n", checkout.block.newline(1))
            changes.append(Change(record.path, record.path.read_bytes() if old else None, text.encode()))
    check_collisions(checkout, records)
    changes += wire(checkout, records)
    if len(loops := checkout.parser.loops) > 1:
        notes += [
            f"Registered in the loop of {loop.function.name} at {checkout.tasks.at(loop.node.lineno)}."
            for loop in loops
        ]
    return Plan(changes, records, notes, collision_warnings(checkout, records))


def injected_entry(checkout: Checkout, key: str) -> Entry:
    """Return the entry from which an injected module is brought up to date."""
    record = checkout.records.get(key)
    if record and record.manifest:
        return stored_entry(record)
    if not record and key not in keys():
        path = shown(checkout.injected_path(key))
        raise Refusal(f"{path} has been deleted", f"Add your own file again, or run `yoloinject remove {key}`.")
    return find_entry(key)


def _check_same_entry(entry: Entry, old: Record, prefix: str | None) -> None:
    cure = f"Run `yoloinject remove {old.key}` first."
    if entry.bundled == bool(old.manifest):
        kind = "your own file" if old.manifest else "the catalogue"
        raise Refusal(f"the key {old.key} is taken by a module from {kind}", f"{cure} Or rename your file.")
    if prefix is not None and prefix != old.prefix:
        raise Refusal(f"{old.key} is already injected, as {old.classes[0].name}; its names cannot change", cure)


def _still_defined(checkout: Checkout, record: Record) -> Record:
    """Leave out the classes that the user's edits have removed: importing one would break the checkout."""
    source = Source.read(record.path)
    defined = checkout.names.bindings(source)
    return replace(record, classes=tuple(row for row in record.classes if row.name in defined))


def _wired_names(checkout: Checkout, key: str) -> list[str]:
    return [alias.name for alias in checkout.reexports[key].names] if key in checkout.reexports else []


def _lost_prefix(checkout: Checkout, entry: Entry) -> str:
    """Recover the prefix of a module whose file was deleted while it was wired."""
    wired = next(iter(_wired_names(checkout, entry.key)), "")
    names = (entry.manifest.classes[0].name, *entry.manifest.variant_names)
    return min((wired.removesuffix(name) for name in names if wired.endswith(name)), key=len, default="")


def _check_nothing_dropped(checkout: Checkout, record: Record) -> None:
    if dropped := set(_wired_names(checkout, record.key)) - {row.name for row in record.classes}:
        raise Refusal(
            f"{record.key} is injected with the class {min(dropped)}, which it would now lose; checkpoints may need it",
            f"Run `yoloinject remove {record.key}` first, or give the new file another name.",
        )
