"""The edits that connect injected files to a checkout, and those that disconnect them. Each is worded as "ensure"."""

import ast
from collections.abc import Collection, Sequence

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.parser import ClassTest
from yoloinject.checkout.records import Record
from yoloinject.checkout.source import Source, Splice, spliced
from yoloinject.edits.branches import add_branches, drop_branches
from yoloinject.edits.exports import export, unexport
from yoloinject.edits.imports import drop_at_end, drop_names, ensure_import, import_at_end, join_import
from yoloinject.edits.parser_conditions import join_tests, leave_tests
from yoloinject.plan.changes import Change
from yoloinject.plan.twins import tests_to_join


def wire(checkout: Checkout, records: Sequence[Record]) -> list[Change]:
    block, exports, tasks = checkout.block, checkout.exports, checkout.tasks
    rows = [row for record in records for row in record.classes]
    new = [row.name for row in rows if not row.stock]
    from_modules = _imports(checkout, tasks, exports)

    edits = {block: export(block, new)}
    absent = {}
    for record in records:
        names = [row.name for row in record.classes if not row.stock]
        if statement := checkout.reexports.get(record.key):
            edits[block] += join_import(block, statement, names)
        elif names:
            absent[f".{record.path.stem}"] = names
    packed = any(len({alias.lineno for alias in node.names}) < len(node.names) for node in from_modules)
    edits[block] += import_at_end(block, checkout.reexports.values(), absent, packed=packed)

    if exports is not block:
        edits[exports] = ensure_import(exports, _imports(checkout, exports, block), ".block", new) + export(
            exports, new
        )

    module = "." * from_modules[0].level + (from_modules[0].module or "") if from_modules else ".modules"
    edits[tasks] = ensure_import(tasks, from_modules, module, [row.name for row in rows])
    joining: dict[ClassTest, list[str]] = {}
    for loop in checkout.parser.loops:
        joining |= tests_to_join(checkout, loop, rows)
        edits[tasks] += add_branches(tasks, loop, [row for row in rows if not row.twin])
    edits[tasks] += join_tests(tasks, joining, checkout.injected_classes)
    return _changes(edits)


def unwire(
    checkout: Checkout, keys: Collection[str], new: Collection[str], stock: Collection[str], *, force: bool
) -> list[Change]:
    block, exports, tasks = checkout.block, checkout.exports, checkout.tasks
    names = {*new, *stock}

    edits = {tasks: drop_names(tasks, _imports(checkout, tasks, exports), names)}
    for loop in checkout.parser.loops:
        edits[tasks] += drop_branches(tasks, loop, names, force=force)
    edits[tasks] += leave_tests(tasks, [test for loop in checkout.parser.loops for test in loop.tests], names)

    if exports is not block:
        edits[exports] = drop_names(exports, _imports(checkout, exports, block), new) + unexport(exports, new)

    doomed = [statement for key, statement in checkout.reexports.items() if key in keys]
    edits[block] = unexport(block, new) + drop_at_end(block, checkout.reexports.values(), doomed)
    return _changes(edits)


def _imports(checkout: Checkout, source: Source, module: Source) -> list[ast.ImportFrom]:
    """Return a file's unconditional imports from another."""
    imports = (node for node in source.tree.body if isinstance(node, ast.ImportFrom))
    return [node for node in imports if checkout.names.module_path(source.path, node) == module.path]


def _changes(edits: dict[Source, list[Splice]]) -> list[Change]:
    return [
        Change(source.path, source.data, source.encode(spliced(source.text, splices)))
        for source, splices in edits.items()
        if splices
    ]
