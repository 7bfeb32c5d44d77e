"""Import names, by joining the statement that is there or by adding one; and undo either."""

import ast
import textwrap
from collections.abc import Collection, Mapping, Sequence

import libcst as cst

from yoloinject.checkout.source import Source, Splice, last_line
from yoloinject.edits.fragments import extend, shorten
from yoloinject.edits.lines import after_line, at_end, delete_from_end, delete_lines
from yoloinject.edits.sequences import LINE_LENGTH

LATE_IMPORT = "  # noqa: E402"


def join_import(source: Source, statement: ast.ImportFrom, names: Sequence[str]) -> list[Splice]:
    missing = [name for name in names if name not in imported_by(statement)]
    return [extend(source, statement, [cst.ImportAlias(cst.Name(name)) for name in missing])] if missing else []


def ensure_import(
    source: Source, existing: Sequence[ast.ImportFrom], module: str, names: Sequence[str]
) -> list[Splice]:
    """Import names from a module, given the statements that import from it already."""
    missing = [name for name in names if not any(name in imported_by(node) for node in existing)]
    if explicit := [node for node in existing if node.names[0].name != "*"]:
        return join_import(source, max(explicit, key=lambda node: len(node.names)), missing)
    if not missing:
        return []
    return [after_imports(source, existing, _statement(module, missing, "", packed=False))]


def after_imports(source: Source, related: Sequence[ast.ImportFrom], statement: str) -> Splice:
    """Add a statement after some related imports, or else after the last import."""
    imports = [node for node in source.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    return after_line(source, last_line((related or imports or source.tree.body)[-1]), statement)


def import_at_end(
    source: Source, existing: Collection[ast.ImportFrom], modules: Mapping[str, Sequence[str]], *, packed: bool
) -> list[Splice]:
    """Import from files that themselves import from this one, and so must wait until it has defined everything."""
    text = "\n".join(_statement(module, names, LATE_IMPORT, packed=packed) for module, names in modules.items())
    if not text:
        return []
    if (last := source.tree.body[-1]) in existing:
        return [after_line(source, last_line(last), text)]
    return [at_end(source, text)]


def drop_names(source: Source, statements: Sequence[ast.ImportFrom], names: Collection[str]) -> list[Splice]:
    touched = [node for node in statements if not imported_by(node).isdisjoint(names)]
    emptied = [node for node in touched if len(imported_by(node).intersection(names)) == len(node.names)]
    return [
        delete_lines(source, *_lines(node)) if node in emptied else shorten(source, node, names) for node in touched
    ]


def drop_at_end(
    source: Source, existing: Collection[ast.ImportFrom], doomed: Collection[ast.ImportFrom]
) -> list[Splice]:
    """Delete statements that `import_at_end` added."""
    return delete_from_end(source, list(map(_lines, existing)), list(map(_lines, doomed)))


def imported_by(statement: ast.ImportFrom) -> set[str]:
    return {alias.name for alias in statement.names if not alias.asname}


def _statement(module: str, names: Sequence[str], comment: str, *, packed: bool) -> str:
    head, listed = f"from {module} import ", ", ".join(names)
    if len(head + listed + comment) <= LINE_LENGTH:
        return head + listed + comment
    if packed:
        hang = " " * (len(head) + 1)
        lines = textwrap.wrap(f"{listed})", LINE_LENGTH - len(hang + comment), break_long_words=False)
        lines[0] += comment
        return f"{head}(" + f"\n{hang}".join(lines)
    return f"{head}({comment}\n" + "".join(f"    {name},\n" for name in names) + ")"


def _lines(statement: ast.ImportFrom) -> tuple[int, int]:
    return statement.lineno, last_line(statement)
