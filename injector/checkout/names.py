"""What each file of a package binds at module level, and where those names come from."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.files import Files
from yoloinject.checkout.source import Source
from yoloinject.errors import Refusal

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Binding:
    source: Source
    node: ast.stmt
    imports: str = ""  # for `from ... import`, the name that it has in the other module

    @property
    def place(self) -> str:
        return self.source.at(self.node.lineno)


class Names:
    def __init__(self, package: Path, files: Files) -> None:
        self.package, self.files = package, files
        self.unresolved_stars: list[Binding] = []  # filled as files are scanned
        self._sources: dict[Path, Source | None] = {}
        self._bindings: dict[Path, dict[str, list[Binding]]] = {}

    def open(self, path: Path) -> Source:
        """Read a file that the work cannot do without."""
        source = self._sources[path] = self._sources.get(path) or Source.read(path, self.files)
        return source

    def reuse(self, other: "Names") -> None:
        """Take over the files that another reader has parsed, where they are the same here."""
        for path, source in other._sources.items():
            if self.files.planned.get(path, b"") == other.files.planned.get(path, b""):
                self._sources[path] = source

    def scan(self, path: Path) -> Source | None:
        """Read a file only for its names. A broken one has none."""
        if path not in self._sources:
            try:
                self._sources[path] = Source.read(path, self.files) if self.files.exists(path) else None
            except (Refusal, OSError):
                self._sources[path] = None
        return self._sources[path]

    def module_path(self, importer: Path, node: ast.ImportFrom) -> Path | None:
        """Return the file that an import names, if it is in the checkout."""
        parts = node.module.split(".") if node.module else []
        if node.level:
            candidates = [importer.parents[min(node.level, len(importer.parents)) - 1].joinpath(*parts)]
        else:
            candidates = [self.package.parent.joinpath(*parts)]
        # A fork's imports need not agree with the name of the folder that it was cloned into.
        if inside := re.fullmatch(r"(?:ultralytics\b|(?!torch\.)(?:\w+\.)*(?=nn\.modules\b))(.*)", ".".join(parts)):
            candidates.insert(node.level and 1, self.package.joinpath(*inside[1].split(".")))
        files = (file for stem in candidates for file in (stem / "__init__.py", stem.parent / f"{stem.name}.py"))
        return next(filter(self.files.exists, files), None)

    def bindings(self, source: Source) -> dict[str, list[Binding]]:
        """Return every binding of every name, in order, with star imports spelt out."""
        if source.path not in self._bindings:
            found = self._bindings[source.path] = defaultdict(list)  # stored first: star imports may form a cycle
            for node in statements(source.tree):
                for name, imports in self._bound_by(source, node):
                    found[name].append(Binding(source, node, imports))
        return dict(self._bindings[source.path])

    def bound(self, source: Source, name: str) -> list[Binding]:
        if source.path not in self._bindings:
            self.bindings(source)
        return self._bindings[source.path].get(name, [])

    def origin(self, binding: Binding) -> Binding | None:
        """Follow imports to where a name is defined or leaves the checkout. None if a file on the way lacks it."""
        seen = set()
        while isinstance(binding.node, ast.ImportFrom) and binding not in seen:
            seen.add(binding)
            path = self.module_path(binding.source.path, binding.node)
            if not path or not (source := self.scan(path)):
                break
            if not (bindings := self.bound(source, binding.imports)):
                return None
            binding = bindings[-1]
        return binding

    def definition(self, source: Source, name: str) -> Binding | None:
        bindings = self.bound(source, name)
        return self.origin(bindings[-1]) if bindings else None

    def lineage(self, source: Source, name: str) -> list[tuple[Source, ast.ClassDef]]:
        """Return a class and those of its ancestors that the checkout defines, nearest first."""
        found: list[tuple[Source, ast.ClassDef]] = []
        pending = [self.definition(source, name)]
        while pending:
            binding = pending.pop(0)
            if binding and isinstance(binding.node, ast.ClassDef) and (binding.source, binding.node) not in found:
                found.append((binding.source, binding.node))
                pending[:0] = [self.named_by(binding.source, base) for base in binding.node.bases]
        return found

    def named_by(self, source: Source, expression: ast.expr) -> Binding | None:
        """Return the definition that a name, or `module.name`, stands for in a file."""
        match expression:
            case ast.Name(name):
                return self.definition(source, name)
            case ast.Attribute(ast.Name(alias), name):  # `block.C2f`, after `from . import block`
                for binding in self.bound(source, alias):
                    if isinstance(node := binding.node, ast.ImportFrom):
                        module = ".".join(filter(None, (node.module, binding.imports)))
                        path = self.module_path(source.path, ast.ImportFrom(module, [], node.level))
                        if path and (other := self.scan(path)):
                            return self.definition(other, name)
        return None

    def _bound_by(self, source: Source, node: ast.stmt) -> Iterator[tuple[str, str]]:
        match node:
            case ast.ImportFrom(names=[ast.alias("*")]):
                path = self.module_path(source.path, node)
                if path and (starred := self.scan(path)):
                    yield from ((name, name) for name in self._public(starred))
                else:
                    self.unresolved_stars.append(Binding(source, node))
            case ast.ImportFrom():
                yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
            case _:
                yield from ((name, "") for name in defined_by(node))

    def _public(self, source: Source) -> list[str]:
        """Return what `import *` takes from a file."""
        bindings = self.bindings(source)
        values = [getattr(binding.node, "value", None) for binding in bindings.get("__all__", [])]
        literals = [value for value in values if isinstance(value, ast.List | ast.Tuple)]
        listed = [item for literal in literals for item in literal.elts]
        if values and literals == values and all(isinstance(item, ast.Constant) for item in listed):
            return [str(ast.literal_eval(item)) for item in listed]
        return [name for name in bindings if not name.startswith("_")]  # also the safe guess for a computed __all__


def statements(scope: ast.AST) -> Iterator[ast.stmt]:
    """Yield the statements of one scope in order, inside `if` and `try` too, but not inside definitions."""
    pending = list(ast.iter_child_nodes(scope))[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, Definition | ast.expr):
            pending += list(ast.iter_child_nodes(node))[::-1]


def defined_by(node: ast.stmt) -> list[str]:
    """Return the names that a statement binds, other than by `from ... import`."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Import():
            return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        case ast.Assign():
            targets = node.targets
        case ast.AnnAssign() | ast.AugAssign() | ast.For():
            targets = [node.target]
        case _:
            return []
    names = (part for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def mentions(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def assigned_attributes(scope: ast.AST) -> list[list[str]]:
    """Return each attribute that code assigns to, as a path: `self`, `cv1`, `act`."""
    attributes = (node for node in ast.walk(scope) if isinstance(node, ast.Attribute))
    return [ast.unparse(node).split(".") for node in attributes if isinstance(node.ctx, ast.Store)]
