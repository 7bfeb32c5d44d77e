"""What needs to know which definition each name in a module's source refers to."""

import ast
import builtins
import symtable
from collections.abc import Collection, Iterator

import libcst as cst
from libcst.metadata import Assignment, MetadataWrapper, ScopeProvider

from yoloinject.checkout.source import Source, depth
from yoloinject.console import shown
from yoloinject.errors import Refusal

MAX_DEPTH = 100  # libcst recurses without a guard
IMPLICIT = {"__file__", "__class__", "__annotations__", *vars(builtins)}


def add_prefix(source: Source, prefix: str, names: Collection[str]) -> str:
    """Rename top-level classes and their uses. An attribute or a local variable of the same name stays."""
    wrapper = _parse(source)
    top = wrapper.resolve(ScopeProvider)[wrapper.module]
    assert top
    renamed: set[cst.CSTNode] = set()
    for assignment in (assignment for name in names for assignment in top[name]):
        if isinstance(assignment, Assignment):
            renamed.add(assignment.node.name if isinstance(assignment.node, cst.ClassDef) else assignment.node)
            renamed.update(access.node for access in assignment.references)

    class Renamer(cst.CSTTransformer):
        def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
            if original_node in renamed:
                return updated_node.with_changes(value=prefix + updated_node.value)
            return updated_node

    return wrapper.module.visit(Renamer()).code


def undefined_names(source: Source) -> dict[str, int]:
    """Return the names that a file reads and never binds, each with the line that first reads it."""
    # The compiler's own tables: libcst takes a name for undefined when a loop assigns it below its first use.
    try:
        top = symtable.symtable(source.text, source.path.name, "exec")
    except SyntaxError as error:
        raise Refusal(f"{source.at(error.lineno or 1)}: {error.msg}", "Correct it and try again.") from error
    symbols = [*top.get_symbols(), *_inner_globals(top)]
    bound = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    missing = {symbol.get_name() for symbol in symbols if symbol.is_referenced()} - bound - IMPLICIT
    uses = [node for node in ast.walk(source.tree) if isinstance(node, ast.Name) and node.id in missing]
    return {node.id: node.lineno for node in sorted(uses, key=lambda node: -node.lineno)}


def _inner_globals(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    for child in table.get_children():
        yield from (symbol for symbol in child.get_symbols() if symbol.is_global())
        yield from _inner_globals(child)


def _parse(source: Source) -> MetadataWrapper:
    if depth(source.tree) > MAX_DEPTH:
        raise Refusal(f"{shown(source.path)} is nested past the limit of {MAX_DEPTH} levels", "Flatten it.")
    try:
        return MetadataWrapper(cst.parse_module(source.text), unsafe_skip_copy=True)
    except cst.ParserSyntaxError as error:
        raise Refusal(f"{source.at(error.raw_line)}: this syntax cannot be read", "Write it more plainly.") from error
