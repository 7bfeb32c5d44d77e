"""What the source of a user's file says about its classes and functions."""

import ast
from functools import cached_property

from yoloinject.checkout.class_file import ClassFile
from yoloinject.checkout.names import mentions


class OwnFile(ClassFile):
    @cached_property
    def functions(self) -> dict[str, ast.FunctionDef]:
        return {node.name: node for node in self.source.tree.body if isinstance(node, ast.FunctionDef)}

    @cached_property
    def modules(self) -> list[str]:
        """Return the classes that may be torch modules."""
        return [name for name in self.classes if set(self.ancestry(name)[1]) - {"Function", "object", "Enum"}]

    def candidates(self) -> list[str]:
        """Return the modules that no other class uses, and then the functions that nothing uses."""
        in_classes = {name for node in self.classes.values() for name in mentions(node) - {node.name}}
        in_functions = {name for node in self.functions.values() for name in mentions(node) - {node.name}}
        roots = [name for name in self.modules if name not in in_classes]
        # A pasted copy of a stock class stays private to the file.
        classes = [name for name in roots if not self.is_stock(name) and not name.startswith("_")] or roots
        functions = [name for name in self.functions if name not in in_classes | in_functions]
        return [*classes, *(name for name in functions if not name.startswith("_"))]

    def classes_used_by(self, name: str) -> list[str]:
        """Return the classes of the file that a class or function needs, itself too."""
        definitions: dict[str, ast.stmt] = {**self.functions, **self.classes}
        used = [name] if name in definitions else []
        for each in used:
            used += sorted(mentions(definitions[each]) & definitions.keys() - set(used))
        return [each for each in used if each in self.classes]

    def is_stock(self, name: str) -> bool:
        bound = any(self.checkout.names.bound(source, name) for source in self.checkout.wired_files)
        return bound and not any(name in trace.names for trace in self.checkout.traces.values())
