"""Hash the code that decides a run's result. Studies store these hashes, so a recipe must never change.

Adding a module changes none of them: it leaves the training of the other models as it was.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import Binding, defined_by, mentions, statements
from yoloinject.checkout.records import STEM
from yoloinject.checkout.source import Source, last_line
from yoloinject.plan.wiring import without_our_edits
from yoloinject.probes.training.digest import digest
from yoloinject.study.records import Hashes

# The parts of nn/ that belong to no model: the validator runs every model through them, or the trainer wraps it.
SHARED_IN_NN = ("nn/autobackend.py", "nn/backends/", "nn/distill_model.py")


class Code:
    """A checkout's code as it is now. A *place* is an injected file's path, or another class as `FILE:NAME`."""

    def __init__(self, package: Path) -> None:
        self.package = package
        self.checkout = Checkout(package)
        self.names = self.checkout.names

    @cached_property
    def files(self) -> Hashes:
        """Hash each file of the losses, the augmentation, the trainer and so on, with our own edits undone."""
        originals = without_our_edits(self.checkout)
        hashes = {}
        for path in self.package.rglob("*.py"):
            name = self._name(path)
            if not name.startswith("nn/") or name.startswith(SHARED_IN_NN):
                hashes[name] = digest([name, _text(originals[path] if path in originals else path.read_bytes())])
        return dict(sorted(hashes.items()))

    @property
    def training(self) -> str:
        """Hash all the files outside nn/ together."""
        return digest(each for name, each in self.files.items() if not name.startswith("nn/"))

    def sources(self, places: Iterable[str]) -> Hashes:
        """Hash the text at each place. The rest of a class's file changes when another module is added."""
        hashes = {}
        for place in places:
            file, _, name = place.partition(":")
            source = self.names.scan(self.package / file)
            lines = _text(source.data).split("\n") if source else []
            if source and name:
                classes = {node.name: node for node in source.tree.body if isinstance(node, ast.ClassDef)}
                lines = lines[classes[name].lineno - 1 : classes[name].end_lineno] if name in classes else []
            hashes[place] = digest(lines)
        return hashes

    def definitions(self, places: Iterable[str]) -> Hashes:
        """Hash each function, class and constant of nn/ that the code at these places uses, however indirectly."""
        found: dict[str, list[str]] = {}
        pending = [binding for place in places for binding in self._bindings_at(place)]
        while pending:
            binding = pending.pop()
            for name in defined_by(binding.node):
                key = f"{self._name(binding.source.path)}:{name}"
                if key in found or not self._is_model_code(binding):
                    continue
                nodes = [node for node in statements(binding.source.tree) if _defines_or_alters(node, name)]
                found[key] = [line for node in nodes for line in _lines(binding.source, node)]
                pending += [used for node in nodes for used in self._used_by(binding.source, node) if used]
        return {key: digest(lines) for key, lines in sorted(found.items())}

    def injected_file(self, key: str) -> str:
        return self._name(self.checkout.injected_path(key))

    def _bindings_at(self, place: str) -> list[Binding]:
        file, _, name = place.partition(":")
        source = self.names.scan(self.package / file)
        if not source:
            return []
        return self.names.bound(source, name) if name else [Binding(source, node) for node in statements(source.tree)]

    def _is_model_code(self, binding: Binding) -> bool:
        """Leave out the parsers, which name every class. What they build is hashed instead."""
        file, node = self._name(binding.source.path), binding.node
        if not file.startswith("nn/") or isinstance(node, ast.Import) or "__all__" in defined_by(node):
            return False
        if file == "nn/tasks.py" and isinstance(node, ast.FunctionDef):
            return node.name != "parse_model" and mentions(node).isdisjoint({"globals", "eval"})
        return True

    def _used_by(self, source: Source, statement: ast.stmt) -> Iterator[Binding | None]:
        for node in ast.walk(statement):
            match node:
                case ast.Name(name):
                    yield self.names.definition(source, name)
                case ast.ImportFrom():  # inside a function
                    yield from (self.names.origin(Binding(source, node, alias.name)) for alias in node.names)
                case ast.Attribute():  # `utils.helper`, after `from . import utils`
                    yield self.names.named_by(source, node)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.package).as_posix() if path.is_relative_to(self.package) else str(path)


def places_of(classes: Iterable[tuple[str, str]]) -> list[str]:
    return sorted({file if Path(file).name.startswith(STEM) else f"{file}:{name}" for file, name in classes})


def _defines_or_alters(node: ast.stmt, name: str) -> bool:
    """Count a statement such as `Conv.default_act = nn.ReLU()` as a part of `Conv`."""
    if isinstance(node, ast.Assign) and any(name in mentions(target) for target in node.targets):
        return True
    return name in defined_by(node)


def _lines(source: Source, node: ast.stmt) -> list[str]:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", [])))
    return [line.rstrip() for line in source.lines[first - 1 : last_line(node)]]


def _text(data: bytes) -> str:
    """Decode source of any encoding, with any line ends."""
    return re.sub(r"\r\n?", "\n", data.decode("latin-1"))
