"""Two classes of one name. A pasted file that `tasks.py` star-imports often brings its own C2f or Bottleneck."""

import ast
import copy

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import Binding, Names, mentions


def rebound(checkout: Checkout, name: str) -> Binding | None:
    """Return the class that yamls build under a block's name, if its code is not that of the one in `nn.modules`."""
    stock = checkout.names.definition(checkout.block, name) or checkout.names.definition(checkout.exports, name)
    built = checkout.names.definition(checkout.tasks, name)
    return built if stock and built and not _same_code(checkout.names, stock, built, set()) else None


def _same_code(names: Names, first: Binding, second: Binding, seen: set[ast.stmt]) -> bool:
    """Compare two definitions, and all the classes and functions that they use."""
    if first.node is second.node or first.node in seen:
        return True
    seen.add(first.node)
    if _code(first.node) != _code(second.node):
        return False
    for name in mentions(first.node):
        used = [names.definition(each.source, name) for each in (first, second)]
        defined = [each for each in used if each and isinstance(each.node, ast.ClassDef | ast.FunctionDef)]
        if len(defined) == 2 and not _same_code(names, defined[0], defined[1], seen):
            return False
    return True


def _code(definition: ast.stmt) -> str:
    """Spell what a definition does, without its docstrings and annotations."""
    tree = copy.deepcopy(definition)
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.dump(tree)
