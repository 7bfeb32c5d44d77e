"""Plan `remove`: undo exactly our own edits, and keep whatever else has changed since."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from yoloinject.catalogue.entries import is_bundled
from yoloinject.catalogue.losses import LOSSES
from yoloinject.catalogue.manifest import RENAMED
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.checkout.names import defined_by, statements
from yoloinject.checkout.records import CATALOGUE, STEM, Record
from yoloinject.checkout.source import Source
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.changes import Plan
from yoloinject.plan.moving import forwarder
from yoloinject.plan.wiring import unwire, wired_classes
from yoloinject.slots._own_loss import loss_functions


def plan_remove(checkout: Checkout, keys: Sequence[str], *, force: bool = False) -> Plan:
    records = [checkout.records[key] for key in keys if key in checkout.records]
    if not force:
        for record in records:
            _check_nothing_lost(checkout, record)
    changes = unwire(checkout, keys, force=force)
    forwarders = [path for key in keys if (path := forwarder(checkout, key))]
    changes += [
        Change(path, checkout.files.read(path), None) for path in (*forwarders, *(each.path for each in records))
    ]
    if not keys:
        return Plan(changes, [])
    _check_unused(checkout.with_changes(changes), keys, _new_names(checkout, keys))
    return Plan(changes, list(keys), notes=_notes(checkout, keys))


def _notes(checkout: Checkout, keys: Sequence[str]) -> list[str]:
    notes = []
    losses = [key for key in keys if (key, checkout.traces[key].source) == (LOSSES, CATALOGUE)]
    own = [key for key in keys if key in checkout.records and loss_functions(checkout.records[key].manifest)]
    if modules := [key for key in keys if key not in (*losses, *own)]:
        notes.append(f"Checkpoints trained with {' or '.join(modules)} load only after you add the same code again.")
    if own:
        notes.append(f"A model that chose {' or '.join(own)} trains only after you add the same code again.")
    for key in _left_over(checkout, keys):
        notes.append(f"The catalogue's {key} stays. `yoloinject remove {key}` takes it out.")
    if losses:
        notes.append("All the losses are removed together. Yamls and some checkpoints that chose one need them.")
    return notes


def _left_over(checkout: Checkout, keys: Sequence[str]) -> list[str]:
    """Return the modules that stay, though only those that go need them."""
    known = [key for key, record in checkout.records.items() if record.manifest or is_bundled(key)]
    needs = {key: checkout.manifest(key).needs for key in known}
    brought = {needed for key in keys for needed in needs.get(key, ())}
    still_needed = {needed for key in known if key not in keys for needed in needs[key]}
    return [key for key in known if key in brought - still_needed and key not in keys]


def _check_nothing_lost(checkout: Checkout, record: Record) -> None:
    cure = "Save a copy if you want it, then use --force."
    if record.edited:
        raise Refusal(f"{shown(record.path)} has your edits", cure)
    if record.manifest:
        name = record.manifest.classes[0].name.removesuffix(RENAMED)
        definition = re.compile(rb"(class|def)\s+%b(%b)?\b" % (re.escape(name.encode()), RENAMED.encode()))
        places = [Path(record.source), checkout.package / record.original] if record.original else [Path(record.source)]
        files = [place / "module.py" if place.is_dir() else place for place in places]
        if not any(file.is_file() and definition.search(file.read_bytes()) for file in files):
            raise Refusal(f"{record.source} cannot be found, so {shown(record.path)} may be its last copy", cure)


def _new_names(checkout: Checkout, keys: Collection[str]) -> set[str]:
    return {row.name for key in keys for row in wired_classes(checkout, key) if not row.stock}


def _check_unused(after: Checkout, keys: Collection[str], names: set[str]) -> None:
    """Refuse if the user's own code has come to depend on what is about to go."""
    stems = {f"{STEM}{key}" for key in keys}
    suspect = re.compile(rb"\b(%b)\b" % b"|".join(re.escape(name.encode()) for name in (*names, *stems)))
    for path in sorted(after.package.rglob("*.py")):
        if _is_stray(path) or not suspect.search(after.files.read(path) or b""):
            continue
        if source := after.names.scan(path):
            for line, used in _uses(after, source, names, stems):
                if used:
                    raise Refusal(
                        f"{shown(path)} uses {min(used)} in `{source.lines[line - 1].strip()[:80]}`, and would break "
                        "without it",
                        "Take that out first.",
                    )


def _uses(after: Checkout, source: Source, names: set[str], stems: set[str]) -> Iterator[tuple[int, set[str]]]:
    """Yield each line's uses of the classes, and of the files, that are to go."""
    wired = {file.path for file in after.wired_files}
    unbound = names - _own_names(source) if source.path in wired else set()
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Name):
            yield node.lineno, {node.id} & unbound
        elif isinstance(node, ast.ImportFrom):
            from_wired = after.names.module_path(source.path, node) in wired
            imported = {alias.name for alias in node.names}
            yield node.lineno, stems.intersection((node.module or "").split("."))
            yield node.lineno, imported & (names | stems if from_wired else stems)


def _own_names(source: Source) -> set[str]:
    return {name for node in statements(source.tree) for name in defined_by(node)}


def _is_stray(path: Path) -> bool:
    """Tell whether Python could never import a file, such as `tasks - Copy.py` or a notebook's checkpoint."""
    return not path.stem.isidentifier() or path.parent.name.startswith(".")
