"""What needs to know which definition each name in a module's source refers to."""

import ast
import builtins
import symtable
from collections.abc import Collection, Iterator, Mapping, Set
from functools import lru_cache

import libcst as cst
from libcst.metadata import Assignment, MetadataWrapper, ScopeProvider

from yoloinject.checkout.names import mentions
from yoloinject.checkout.source import Source, depth
from yoloinject.console import shown
from yoloinject.errors import Refusal

MAX_DEPTH = 100  # libcst recurses without a guard
IMPLICIT = {"__file__", "__class__", "__annotations__", *vars(builtins)}


def add_prefix(source: Source, prefix: str, names: Collection[str]) -> str:
    return rename(source, {name: prefix + name for name in names})


def rename(source: Source, new_names: Mapping[str, str]) -> str:
    """Rename top-level names and their uses. An attribute or a local variable of the same name stays."""
    wrapper = _parse(source)
    scopes = wrapper.resolve(ScopeProvider)
    top = scopes[wrapper.module]
    assert top
    renamed: set[cst.CSTNode] = set()
    for assignment in (assignment for name in new_names for assignment in top[name]):
        if isinstance(assignment, Assignment):
            node = assignment.node
            renamed.add(node.name if isinstance(node, cst.ClassDef | cst.FunctionDef) else node)
            renamed.update(access.node for access in assignment.references)
    accesses = (access for scope in set(scopes.values()) if scope for access in scope.accesses)
    renamed.update(access.node for access in accesses if not access.referents)  # defined in another part of the file

    class Renamer(cst.CSTTransformer):
        def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
            if original_node in renamed and updated_node.value in new_names:
                return updated_node.with_changes(value=new_names[updated_node.value])
            return updated_node

    return wrapper.module.visit(Renamer()).code


@lru_cache(maxsize=1024)
def global_reads(node: ast.stmt) -> frozenset[str]:
    """Return the top-level names that a statement may read, in its functions too."""
    try:
        top = symtable.symtable(ast.unparse(node), "statement", "exec")
    except SyntaxError:  # `undefined_names` refuses it, with its line
        return frozenset(mentions(node))
    # A class's body reads the top-level name in `act = act`, though it binds one of its own.
    classes = [child for child in top.get_children() if child.get_type() == "class"]
    in_classes = [symbol for child in classes for symbol in child.get_symbols()]
    symbols = [*top.get_symbols(), *in_classes, *_inner_globals(top)]
    return frozenset(symbol.get_name() for symbol in symbols if symbol.is_referenced()).union(extensions_used_by(node))


def extensions_used_by(node: ast.AST) -> Iterator[str]:
    """Yield the NAME of each `torch.ops.NAME`. Those operators exist only once that package is imported."""
    for part in ast.walk(node):
        match part:
            case ast.Attribute(ast.Attribute(ast.Name("torch"), "ops"), name):
                yield name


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
    uses = _uses(source.tree, missing)
    return {node.id: node.lineno for node in sorted(uses, key=lambda node: -node.lineno)}


def _uses(node: ast.AST, names: Set[str]) -> Iterator[ast.Name]:
    """Yield the uses of top-level names, and not those of a function's own variables that are spelt the same."""
    if isinstance(node, ast.Name) and node.id in names:
        yield node
    if isinstance(node, ast.FunctionDef):
        names = names & global_reads(node)
    if names:
        for child in ast.iter_child_nodes(node):
            yield from _uses(child, names)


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
