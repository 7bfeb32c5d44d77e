"""Connect injected files to a checkout, or disconnect them, with the edits that each kind of part asks for."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from yoloinject.catalogue.entries import find_entry
from yoloinject.catalogue.entries import keys as catalogue_keys
from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.checkout.records import CATALOGUE, Record
from yoloinject.checkout.source import Source, Splice, spliced
from yoloinject.checkout.traces import prefix_of
from yoloinject.console import shown
from yoloinject.edits.edit import Edit, Splices
from yoloinject.errors import Refusal
from yoloinject.plan.changes import chained
from yoloinject.slots import all_slots, slot_named


def edits_for(record: Record) -> list[Edit]:
    return [edit for row in record.classes for edit in slot_named(row.slot).edits(record.key, record.source, row)]


def ensure(checkout: Checkout, edits: Iterable[Edit]) -> list[Change]:
    """Return the changes that make these edits, each file before those that import from it."""
    splices: Splices = {}
    for kind, group in _by_kind(edits).items():
        for source, some in kind.ensure(checkout, group).items():
            splices.setdefault(source, []).extend(some)
    return in_import_order(checkout, _changes(splices))


def unwire(checkout: Checkout, keys: Collection[str], *, force: bool) -> list[Change]:
    """Return the changes that take out every trace of these modules but their own files."""
    # A module's file may be lost, and with it the kinds of its classes. So the edits of every kind are undone.
    edits = [edit for key in keys for row in wired_classes(checkout, key) for edit in _of_any_kind(key, row)]
    changes: list[Change] = []
    planned = checkout
    for kind, group in _by_kind(edits).items():  # one at a time, so that none edits what another deletes
        if step := _changes(kind.undo(planned, group, force=force)):
            changes, planned = chained(changes, step), planned.with_changes(step)
    return in_import_order(checkout, changes)[::-1]


def is_wired_as_another_kind(checkout: Checkout, record: Record) -> bool:
    for row in record.classes:
        alternatives = _of_any_kind(record.key, row)
        edits = slot_named(row.slot).edits(record.key, record.source, row)
        if any(edit.conflicts(checkout, alternatives) for edit in edits):
            return True
    return False


def without_our_edits(checkout: Checkout) -> dict[Path, bytes]:
    """Return what each file that we have edited would hold after `remove --all`."""
    return {change.path: change.after or b"" for change in unwire(checkout, checkout.injected_keys, force=True)}


def wired_classes(checkout: Checkout, key: str) -> list[RowClass]:
    """Return the classes that any trace of a module names, with no slot."""
    trace, record = checkout.traces[key], checkout.records.get(key)
    declared: Sequence[RowClass] = ()
    if record:
        declared = record.classes
    elif key in catalogue_keys() and trace.source in (None, CATALOGUE):
        declared = find_entry(key).manifest.classes
        if prefix_of(find_entry(key).manifest, trace.names):
            declared = ()  # under a prefix, a stock class is wired as a subclass
    stock = [row.name for row in declared if row.stock]
    new = [name for name in trace.names if name not in stock and not _is_foreign(checkout, name, key)]
    return [*(RowClass(name, "", stock=True) for name in stock), *(RowClass(name, "") for name in new)]


def in_import_order(checkout: Checkout, changes: Iterable[Change]) -> list[Change]:
    """Sort changes so that a run which is killed between two of them leaves a checkout that imports."""
    order = {source.path: position for position, source in enumerate(checkout.wired_files, 1)}
    order |= {record.path: 0 for record in checkout.records.values()}
    return sorted(changes, key=lambda change: order.get(change.path, len(order) + 1))


def _is_foreign(checkout: Checkout, name: str, key: str) -> bool:
    """Tell whether the name now means the checkout's own class, as after an upgrade that brought one."""
    if key in checkout.reexports and name in (alias.name for alias in checkout.reexports[key].names):
        return False
    origin = checkout.names.definition(checkout.tasks, name) or checkout.names.definition(checkout.exports, name)
    return bool(origin and not origin.imports and origin.source.path.name != checkout.injected_path(key).name)


def _of_any_kind(key: str, row: RowClass) -> list[Edit]:
    return [
        edit for slot in all_slots() for edit in slot.edits(key, "", RowClass(row.name, slot.name, stock=row.stock))
    ]


def _by_kind(edits: Iterable[Edit]) -> dict[type[Edit], list[Edit]]:
    groups = defaultdict(list)
    for edit in dict.fromkeys(edits):
        groups[type(edit)].append(edit)
    return dict(sorted(groups.items(), key=lambda item: item[0].order))


def _changes(splices: Splices) -> list[Change]:
    return [Change(source.path, source.data, _edited(source, some)) for source, some in splices.items() if some]


def _edited(source: Source, splices: list[Splice]) -> bytes:
    try:
        text = spliced(source.text, splices)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the file's own invalid escapes are not our business
            ast.parse(text)
    except Refusal as overlap:
        raise Refusal(f"{shown(source.path)}: {overlap.cause}", overlap.cure) from overlap
    except SyntaxError as error:
        raise Refusal(
            f"{source.at(error.lineno or 1)}: the edit would leave invalid Python near here ({error.msg})",
            "Put each statement there on a line of its own, or undo your changes inside yoloinject's edits.",
        ) from error
    return source.encode(text)
