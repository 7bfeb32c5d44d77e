"""Plan `remove`: undo exactly our own edits, and keep whatever else has changed since."""

import ast
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from yoloinject.catalogue import entries
from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import defined_by, statements
from yoloinject.checkout.records import STEM
from yoloinject.checkout.source import Source
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.changes import Change, Plan
from yoloinject.plan.wiring import unwire


def plan_remove(checkout: Checkout, keys: Sequence[str], *, force: bool = False) -> Plan:
    records = [checkout.records[key] for key in keys if key in checkout.records]
    for record in records:
        if record.edited and not force:
            raise Refusal(f"{shown(record.path)} has your edits", "Save a copy if you want them, then use --force.")
    rows = [row for record in records for row in record.classes]
    rows += [row for key in set(keys) & set(entries.keys()) - set(checkout.records) for row in _stock_rows(key)]
    new = {row.name for row in rows if not row.stock and not _is_foreign(checkout, row.name, keys)}
    new |= {alias.name for key in keys if key in checkout.reexports for alias in checkout.reexports[key].names}
    changes = unwire(checkout, keys, new, {row.name for row in rows if row.stock}, force=force)
    changes += [Change(record.path, record.path.read_bytes(), None) for record in records]
    _check_unused(checkout, changes, keys, new)
    note = f"Checkpoints trained with {' or '.join(keys)} need the module to load. Adding it again restores that."
    return Plan(changes, notes=[note] if keys else [])


def _stock_rows(key: str) -> list[RowClass]:
    return [row for row in entries.find_entry(key).manifest.classes if row.stock]


def _is_foreign(checkout: Checkout, name: str, keys: Collection[str]) -> bool:
    """Tell whether the name now means the checkout's own class, as after an upgrade that brought one."""
    origin = checkout.names.definition(checkout.tasks, name) or checkout.names.definition(checkout.exports, name)
    return bool(origin and not origin.imports and origin.source.path not in map(checkout.injected_path, keys))


def _check_unused(checkout: Checkout, changes: Sequence[Change], keys: Collection[str], names: Collection[str]) -> None:
    """Refuse if the user's own code has come to depend on what is about to go."""
    stems = {f"{STEM}{key}" for key in keys}
    planned = {change.path: change.after for change in changes}
    wired = {source.path for source in checkout.wired_files}
    suspect = re.compile(rb"\b(%b)\b" % b"|".join(re.escape(name.encode()) for name in (*names, *stems)))
    for path in sorted(checkout.package.rglob("*.py")) if keys else ():
        data = planned[path] if path in planned else path.read_bytes() if path.is_file() else None
        if not data or not suspect.search(data):
            continue
        source = Source(path, data) if path in planned else checkout.names.scan(path)
        if source and (path in wired or not _is_stray(path)):
            for node in ast.walk(source.tree):
                if isinstance(node, ast.Name) and path in wired:
                    used = {node.id}.intersection(names) - _own_names(source)
                elif isinstance(node, ast.ImportFrom):
                    from_ours = checkout.names.module_path(path, node) in wired
                    used = stems.intersection((node.module or "").split("."))
                    used |= {alias.name for alias in node.names}.intersection(names if from_ours else stems)
                else:
                    continue
                if used:
                    raise Refusal(
                        f"{shown(path)} uses {min(used)} in `{source.lines[node.lineno - 1].strip()[:80]}`, and would "
                        "break without it",
                        "Take that out first.",
                    )


def _own_names(source: Source) -> set[str]:
    return {name for node in statements(source.tree) for name in defined_by(node)}


def _is_stray(path: Path) -> bool:
    """Tell whether Python could never import a file, such as `tasks - Copy.py` or a notebook's checkpoint."""
    return not path.stem.isidentifier() or path.parent.name.startswith(".")
