"""The classes of a file that is not in the checkout yet, but may derive from its blocks."""

import ast

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import Parameter, constructor
from yoloinject.checkout.source import Source


class ClassFile:
    def __init__(self, source: Source, checkout: Checkout) -> None:
        self.source, self.checkout = source, checkout
        self.classes = {node.name: node for node in source.tree.body if isinstance(node, ast.ClassDef)}

    def ancestry(self, name: str) -> tuple[list[ast.ClassDef], list[str]]:
        """Return a class with its ancestors in this file, and the names of their bases from elsewhere."""
        local, foreign, pending = list[ast.ClassDef](), list[str](), [name]
        while pending:
            current = pending.pop(0)
            if (node := self.classes.get(current)) and node not in local:
                local.append(node)
                pending += [ast.unparse(base).rpartition(".")[2] for base in node.bases]
            else:
                foreign.append(current)
        return local, foreign

    def stock_ancestors(self, name: str) -> list[ast.ClassDef]:
        checkout, ancestors = self.checkout, []
        for base in self.ancestry(name)[1]:
            lineage = checkout.names.lineage(checkout.block, base) or checkout.names.lineage(checkout.exports, base)
            ancestors += [node for _, node in lineage]
        return ancestors

    def parameters(self, name: str) -> list[Parameter]:
        return constructor([*self.ancestry(name)[0], *self.stock_ancestors(name)]) or []
