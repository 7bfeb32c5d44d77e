"""Tell whether a checkpoint's layers can have been made by an injected file, or only share their names with it."""

import ast
import re
from collections.abc import Iterator

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.names import defined_by
from yoloinject.checkout.source import Source
from yoloinject.handover.pickles import Instance, items_of
from yoloinject.handover.wanted import StoredModel, Wanted

FROM_ELSEWHERE = {"weight", "bias", "Identity", "Conv2d"}  # from a parent in torch, or from fusing
REGISTERS = ("_modules", "_parameters", "_buffers")


def difference(checkout: Checkout, stored: StoredModel, wanted: Wanted, key: str) -> str:
    """Say how the checkpoint's module differs from the one in this checkout, if it can be seen to."""
    source = checkout.names.open(checkout.records[key].path)
    if lacking := [name for name in wanted.classes if not checkout.names.bound(source, name.partition(".")[0])]:
        return f"has a class {lacking[0]}"
    words = FROM_ELSEWHERE | _words(source.text) | _words(stored.activation)
    for name in wanted.classes:
        lineage = checkout.names.lineage(source, name)
        known = words | _words("\n".join(ast.unparse(node) for _, node in lineage))
        needed = {each for file, node in lineage[:1] for each in _needed(file, node)}
        for instance in (each for each in wanted.instances if each.of.name == name and lineage):
            state = items_of(instance.state)
            if absent := needed.difference(state, *(items_of(state.get(each)) for each in REGISTERS)):
                return f"has no `{min(absent)}` in its {name}"
            if strange := set(_parts(instance)) - known:
                return f"has `{min(strange)}` in its {name}"
    return ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _needed(source: Source, node: ast.ClassDef) -> set[str]:
    """Return the attributes that a constructor always sets and the other methods read. Fusing deletes some."""
    methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    body = methods.pop("__init__").body if "__init__" in methods else []
    targets = [target for each in body if isinstance(each, ast.Assign) for target in each.targets]
    assigned = {each.attr for each in targets if isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self"}
    read = set(re.findall(r"\bself\.(\w+)", "\n".join(map(ast.unparse, methods.values()))))
    with_defaults = {name for each in node.body for name in defined_by(each)}
    deleting = "\n".join(line for line in source.lines if re.search(r"\bdel\b|delattr", line))
    return (assigned & read) - with_defaults - _words(deleting) - {"bn"}


def _parts(instance: Instance) -> Iterator[str]:
    """Yield the names of a layer's parameters and inner layers, and the classes of torch's own among those."""
    state = items_of(instance.state)
    children = items_of(state.get("_modules"))
    names = (*children, *items_of(state.get("_parameters")))
    yield from (name for name in names if not re.search(r"\d$", name))  # such names may be made in a loop
    seen, waiting = set[Instance](), list(children.values())
    while waiting:
        child = waiting.pop()
        if isinstance(child, Instance) and child not in seen and child.of.module.startswith("torch.nn."):
            seen.add(child)
            yield child.of.name
            if child.of.module.endswith(".container"):
                waiting += items_of(items_of(child.state).get("_modules")).values()
