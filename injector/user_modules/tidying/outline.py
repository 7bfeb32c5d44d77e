"""Which of a file's top-level statements make each name, and which names each statement needs."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from yoloinject.checkout.names import Definition, defined_by, mentions, statements
from yoloinject.checkout.source import Source
from yoloinject.plan.scopes import global_reads, undefined_names


@dataclass(frozen=True)
class Import:
    """One name of an import statement."""

    module: str  # with its leading dots
    name: str = ""  # empty for `import module`
    alias: str = ""
    line: int = field(default=1, compare=False)

    @property
    def binds(self) -> str:
        return self.alias or self.name or self.package

    @property
    def package(self) -> str:
        """Return the module's first part, which is empty in a relative import."""
        return self.module.partition(".")[0]

    def __str__(self) -> str:
        return import_line([self])


def imports_in(node: ast.stmt) -> list[Import]:
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        return [Import(module, each.name, each.asname or "", node.lineno) for each in node.names]
    if isinstance(node, ast.Import):
        return [Import(each.name, "", each.asname or "", node.lineno) for each in node.names]
    return []


def import_line(imports: Iterable[Import]) -> str:
    """Spell any number of imports on one line."""
    taken: dict[str, list[str]] = {}
    for each in dict.fromkeys(imports):
        start, name = (f"from {each.module} import", each.name) if each.name else ("import", each.module)
        taken.setdefault(start, []).append(f"{name} as {each.alias}" if each.alias not in ("", name) else name)
    return "; ".join(f"{start} {', '.join(names)}" for start, names in taken.items())


def bound_by(node: ast.stmt) -> set[str]:
    """Return the names that a statement binds, inside its `if` or `try` too."""
    parts = run_at_import(node)
    return {name for part in parts for name in (*defined_by(part), *(each.binds for each in imports_in(part)))}


def run_at_import(node: ast.stmt) -> list[ast.stmt]:
    return [node] if isinstance(node, Definition) else [node, *statements(node)]


def read_at_import(node: ast.AST) -> set[str]:
    """Return the names that a statement mentions outside the bodies of its functions."""
    if isinstance(node, ast.Name):
        return {node.id}
    bodies = node.body if isinstance(node, ast.FunctionDef) else []
    return {name for child in ast.iter_child_nodes(node) if child not in bodies for name in read_at_import(child)}


def root_name(node: ast.expr) -> str:
    """Return the `a` of `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


class Outline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.code = [node for node in source.tree.body if not imports_in(node)]
        self.definitions = {node.name: node for node in self.code if isinstance(node, Definition)}
        imports = [each for node in source.tree.body for each in imports_in(node)]
        self.stars = [each for each in imports if each.name == "*"]
        self.imports = [each for each in imports if each.name != "*" and not self._is_redefined(each)]
        self._reads: dict[ast.stmt, set[str]] = {}

    @cached_property
    def own_names(self) -> set[str]:
        """Return the names that the file makes itself, and does not import."""
        parts = [part for node in self.code for part in run_at_import(node)]
        imported = {each.binds for part in parts for each in imports_in(part)}
        return {name for part in parts for name in defined_by(part)} - imported

    @cached_property
    def undefined(self) -> dict[str, int]:
        return undefined_names(self.source)

    @cached_property
    def makers(self) -> dict[str, list[ast.stmt]]:
        """Return, for each name, the statements that bind it or change what it holds."""
        found = defaultdict(list)
        for node in self.code:
            for name in bound_by(node).union(*map(self.changed_by, run_at_import(node))):
                found[name].append(node)
        return dict(found)

    def changed_by(self, node: ast.stmt) -> set[str]:
        """Return the file's own names whose contents a statement changes, itself or through the file's functions."""
        calls = [each for each in getattr(node, "decorator_list", []) if isinstance(each, ast.expr)]
        if isinstance(node, ast.Expr):
            calls.append(node.value)
        changed = set(_changed_directly(node))
        for function in (self.definitions.get(root_name(call)) for call in calls):
            if isinstance(function, ast.FunctionDef):
                inner = {name for part in ast.walk(function) for name in _changed_directly(part)}
                changed |= inner & self.reads(function)
                changed |= {name for part in ast.walk(function) if isinstance(part, ast.Global) for name in part.names}
        return changed & self.own_names

    def reads(self, node: ast.stmt) -> set[str]:
        if node not in self._reads:
            names = set(global_reads(node))
            if names & {"eval", "globals"}:  # any of the file's strings may then be a name
                strings = (each.value for each in ast.walk(self.source.tree) if isinstance(each, ast.Constant))
                names |= {word for text in strings if isinstance(text, str) for word in re.findall(r"^\w+", text)}
            self._reads[node] = names
        return self._reads[node]

    def with_needs(self, nodes: Iterable[ast.stmt]) -> list[ast.stmt]:
        """Return these statements and all those that they need, in the file's order."""
        found, pending = set(), list(nodes)
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += [maker for name in self.reads(node) for maker in self.makers.get(name, [])]
        return [node for node in self.code if node in found]

    def _is_redefined(self, imported: Import) -> bool:
        """Tell whether the file defines the name itself before anything has used the import."""
        definition = self.definitions.get(imported.binds)
        if not definition or definition.lineno < imported.line:
            return False
        earlier = [node for node in self.code if node.lineno <= definition.lineno and imported.binds in mentions(node)]
        return not any(imported.binds in read_at_import(node) for node in earlier)


def _changed_directly(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Assign(targets):
            yield from (root_name(each) for each in targets if not isinstance(each, ast.Name))
        case ast.AugAssign(target) | ast.AnnAssign(target) if not isinstance(target, ast.Name):
            yield root_name(target)
        case ast.Expr(ast.Call(ast.Name("setattr"), [owner, *_])) | ast.Expr(ast.Call(ast.Attribute(owner))):
            yield root_name(owner)
