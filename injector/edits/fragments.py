"""Hand libcst only the statement or expression that changes: parsing whole files would take most of a run."""

import ast
from collections.abc import Callable, Collection, Sequence
from typing import Any

import libcst as cst

from yoloinject.checkout.members import Display
from yoloinject.checkout.source import Located, Source, Splice, depth, last_line
from yoloinject.edits.sequences import Container, Item, Items, Margin
from yoloinject.errors import Refusal

MAX_DEPTH = 40  # libcst's parser recurses without a guard


def rewrite(source: Source, node: Located, edit: Callable[[Any], cst.CSTNode]) -> Splice:
    """Return the splice that applies a libcst edit to one node."""
    if depth(node) > MAX_DEPTH:
        raise Refusal(f"{source.at(node.lineno)}: this is nested past the limit of {MAX_DEPTH} levels", "Flatten it.")
    start, end = source.span(node)
    # A comparison may span lines, within brackets that are not its own.
    opener, closer = "()" if isinstance(node, ast.Compare) else ("", "")
    code = f"{opener}{source.text[start:end]}{closer}"
    try:
        module = cst.parse_module(code)
    except cst.ParserSyntaxError:
        module = None
    if not module or module.code != code:
        raise Refusal(f"{source.at(node.lineno)}: this layout cannot be edited without loss", "Reformat the statement.")
    statement = cst.ensure_type(module.body[0], cst.SimpleStatementLine).body[0]
    text = module.code_for_node(edit(statement.value if isinstance(statement, cst.Expr) else statement))
    return Splice(start, end, text.removeprefix(opener).removesuffix(closer))


def margin(source: Source, node: Located, items: Sequence[ast.expr | ast.alias]) -> Margin:
    """Say where a sequence's items end, and how a further line of them would be indented."""
    if not items:
        return Margin(node.col_offset, source.indent(node.lineno), source.newline(node.lineno))
    first, last = items[0], items[-1]
    hang = source.indent(last.lineno)
    if last.lineno == node.lineno:
        hang = hang.ljust(first.col_offset)
    return Margin(last.end_col_offset or 0, hang, source.newline(min(last.lineno, last_line(node))))


def extend(source: Source, node: Display | ast.ImportFrom, new: Sequence[Item], *, before_last: bool = False) -> Splice:
    def edit(container: Container) -> Container:
        items = Items(container)
        where = margin(source, node, node.names if isinstance(node, ast.ImportFrom) else node.elts)
        (items.insert_before_last if before_last else items.append)(new, where)
        return items.node()

    return rewrite(source, node, edit)


def shorten(source: Source, node: Display | ast.ImportFrom, names: Collection[str]) -> Splice:
    def edit(container: Container) -> Container:
        items = Items(container)
        items.remove(names)
        return items.node()

    return rewrite(source, node, edit)
