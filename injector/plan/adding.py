"""Plan `add` and `sync`: make sure that these entries are in the checkout, current and wired."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from yoloinject.catalogue.entries import Entry, find_entry, keys, with_needs
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.files import Change
from yoloinject.checkout.meanings import ensure_key_is_free
from yoloinject.checkout.records import CATALOGUE, Record
from yoloinject.checkout.source import Source
from yoloinject.checkout.traces import Trace, prefix_of
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.changes import Plan, chained
from yoloinject.plan.collisions import check_collisions, unread_stars
from yoloinject.plan.injected import file_change, render_entry, stored_entry, without_generated
from yoloinject.plan.moving import moves
from yoloinject.plan.replaced_code import replacement_warning
from yoloinject.plan.wiring import edits_for, ensure, in_import_order, is_wired_as_another_kind, unwire
from yoloinject.slots import makes_rows, slot_named


def plan_add(
    checkout: Checkout,
    entries: Sequence[Entry],
    prefix: str | None = None,
    *,
    prefixes: Mapping[str, str] | None = None,
) -> Plan:
    """With no prefix given, an entry that is already there keeps its own. `prefixes` gives one for each key."""
    named = [entry.key for entry in entries]
    for entry in entries:
        _ensure_keys_are_free(checkout, entry)
        ensure_stock_classes(checkout, entry)
    entries = with_needs(entries)
    moved = moves(checkout, [entry.key for entry in entries])
    checkout = checkout.with_changes(moved)
    brought_again = checkout.traces.keys() - named
    chosen = {entry.key: prefix for entry in entries if entry.key not in brought_again} | dict(prefixes or {})
    records = [_record(checkout, entry, chosen.get(entry.key)) for entry in entries]
    check_collisions(checkout, records)

    written = [change for record in records for change in _written(checkout, record)]
    planned = checkout.with_changes(written)
    stale = [record.key for record in records if _needs_rewiring(checkout, planned, record)]
    unwired = unwire(planned, stale, force=False)
    planned = planned.with_changes(unwired)
    wired = ensure(planned, [edit for record in records for edit in edits_for(record)])

    notes = [f"{shown(record.path)} has your edits, so it stays as it is." for record in records if record.edited]
    if len(loops := checkout.parser.loops) > 1:
        for loop in loops:
            notes.append(f"Registered in the loop of {loop.function.name} at {checkout.tasks.at(loop.node.lineno)}.")
    changes = in_import_order(planned, chained(moved, written, unwired, wired))
    keys_added = list(dict.fromkeys([*named, *(record.key for record in records)]))
    read_anew = [record for entry, record in zip(entries, records, strict=True) if not entry.stored]
    replaced = [warning for record in read_anew if (warning := replacement_warning(checkout, record))]
    return Plan(changes, keys_added, records, notes, unread_stars(checkout), lasting_warnings=replaced)


def plan_sync(checkout: Checkout, some: Sequence[str] | None = None) -> Plan:
    """Plan to bring every injected module up to date, or only some."""
    chosen = checkout.injected_keys if some is None else some
    moved = moves(checkout, chosen)
    planned = checkout.with_changes(moved)
    plan = plan_add(planned, [injected_entry(planned, key) for key in chosen])
    return replace(plan, changes=in_import_order(planned, chained(moved, plan.changes)))


def ensure_stock_classes(checkout: Checkout, entry: Entry) -> None:
    """Refuse an entry that stands for a class of ultralytics which this release lacks."""
    manifest = entry.manifest
    lacking = [row.name for row in manifest.stock_blocks if not checkout.parser.main.naming(row.name)]
    wired = [row.name for row in manifest.classes if row.stock]
    lacking += [name for name in wired if not any(checkout.names.bound(file, name) for file in checkout.wired_files)]
    if lacking:
        raise Refusal(
            f"{entry.key} is ultralytics' own {lacking[0]}, which is newer than ultralytics {checkout.version}",
            "Use a newer checkout. Or put that class in a file of your own, and run `yoloinject add FILE.py`.",
        )


def still_defined(checkout: Checkout, record: Record) -> Record:
    """Leave out the classes that the user's edits have removed: importing one would break the checkout."""
    if not record.edited:
        return record
    defined = checkout.names.bindings(checkout.names.open(record.path))
    return replace(record, classes=tuple(row for row in record.classes if row.name in defined))


def dangling_classes(checkout: Checkout, record: Record) -> list[str]:
    """Return the classes that the checkout still imports, though the user's edits have removed them."""
    removed = [row.name for row in record.classes if row not in still_defined(checkout, record).classes]
    return [name for name in removed if any(checkout.names.bound(file, name) for file in checkout.wired_files)]


def injected_entry(checkout: Checkout, key: str) -> Entry:
    """Return the entry from which an injected module is brought up to date. It is never another of that name."""
    record, source = checkout.records.get(key), checkout.traces[key].source
    if record and record.manifest:
        return stored_entry(record)
    if source == CATALOGUE:
        return find_entry(key)
    deleted, remove = f"{shown(checkout.injected_path(key))} has been deleted", f"`yoloinject remove {key}`"
    if source:
        raise Refusal(f"{deleted}, and it came from your {source}", f"Add that again, or run {remove}.")
    if key in keys():
        raise Refusal(
            f"{deleted}, and nothing says whether it was the catalogue's {key} or your own",
            f"Run `yoloinject add {key}`, or `yoloinject add YOUR_FILE.py --key {key}`, or {remove}.",
        )
    raise Refusal(deleted, f"Add your own file again, or run {remove}.")


def _ensure_keys_are_free(checkout: Checkout, entry: Entry) -> None:
    if entry.bundled:
        ensure_key_is_free(checkout, entry.key, f"the catalogue has a {entry.key} too")
    for needed in with_needs([entry]):
        if needed is not entry:
            ensure_key_is_free(checkout, needed.key, f"{entry.key} needs the catalogue's {needed.key}")


def _record(checkout: Checkout, entry: Entry, prefix: str | None) -> Record:
    trace, old = checkout.traces.get(entry.key), checkout.records.get(entry.key)
    if not makes_rows(entry.manifest):
        prefix = None
    if not trace:
        return render_entry(entry, checkout, prefix or "")
    old_prefix = old.prefix if old else prefix_of(entry.manifest, trace.names)
    _check_same_entry(entry, trace, prefix, old_prefix)
    if old and old.edited and (entry.bundled or entry.stored):
        return still_defined(checkout, old)
    record = render_entry(entry, checkout, old_prefix)
    if old and old.edited:
        if record.digest != old.digest:
            raise Refusal(
                f"both {record.source} and its injected copy, {shown(old.path)}, have changed",
                f"Put your edits into {record.source}, run `yoloinject remove {old.key} --force`, and add it again.",
            )
        return still_defined(checkout, old)
    if old and old.original not in ("", record.original) and record.body != old.body:
        raise Refusal(
            f"{old.key} came from another file, {shown((checkout.package / old.original).resolve())}, with other code",
            f"To keep both, give this one a --key and a --prefix. Or run `yoloinject remove {old.key}` first.",
        )
    _check_nothing_dropped(checkout, record)
    if old and old.manifest and old.body != record.body:
        _check_same_positions(checkout, old, record)
    return record


def _written(checkout: Checkout, record: Record) -> list[Change]:
    old = checkout.records.get(record.key)
    if old and (old.edited or old.text == record.text):
        return []
    return [file_change(checkout, record.path, record.text)]


def _needs_rewiring(checkout: Checkout, planned: Checkout, record: Record) -> bool:
    """Tell whether a class is registered in the parser as something that it no longer is."""
    if record.key not in checkout.traces:
        return False
    old = checkout.records.get(record.key)
    was = {row.name: row for row in old.classes} if old else {}
    if old and dangling_classes(checkout, old):
        return True
    return any(was.get(row.name, row) != row for row in record.classes) or is_wired_as_another_kind(planned, record)


def _check_same_entry(entry: Entry, trace: Trace, prefix: str | None, old_prefix: str) -> None:
    cure = f"Run `yoloinject remove {trace.key}` first."
    if trace.source == CATALOGUE and not entry.bundled:
        cause = f"the key {trace.key} is taken by a module from the catalogue"
        raise Refusal(cause, f"{cure} Or give yours another --key.")
    if prefix is not None and prefix != old_prefix:
        raise Refusal(f"{trace.key} is already injected, as {trace.names[0]}; its names cannot change", cure)


def _check_nothing_dropped(checkout: Checkout, record: Record) -> None:
    """An import of a class that the new file lacks would break the checkout."""
    dropped = set(checkout.traces[record.key].names) - {row.name for row in record.classes}
    imported = {name for name in dropped if any(checkout.names.bound(file, name) for file in checkout.wired_files)}
    if imported:
        raise Refusal(
            f"{record.key} has the class {min(imported)}, which it would now lose; checkpoints may need it",
            f"Run `yoloinject remove {record.key}` first, or give the new file another --key.",
        )


def _check_same_positions(checkout: Checkout, old: Record, new: Record) -> None:
    """A row gives its values by position, so a parameter that has moved would silently get another's value."""
    old_file, new_file = (
        ClassFile(Source.of_text(each.path, without_generated(each.body)), checkout) for each in (old, new)
    )
    slots = {row.name: row.slot for row in new.classes}
    for row in old.classes:
        if slots.get(row.name) != row.slot:  # parse_model now calls it in another way
            continue
        if slot_named(row.slot).kind == "head":  # its row gives the options by name
            continue
        before = [each.name for each in old_file.parameters(row.name) if each.positional]
        for position, parameter in enumerate(new_file.parameters(row.name)):
            if parameter.name in before and (before.index(parameter.name) != position or not parameter.positional):
                raise Refusal(
                    f"the parameter `{parameter.name}` of {row.name} has moved to another position. A yaml gives its "
                    "values by position, so your yamls would give them to the wrong parameters",
                    f"Keep the old order, and put new parameters last. Or run `yoloinject remove {old.key}`, add the "
                    "file again, and write its yamls again.",
                )
