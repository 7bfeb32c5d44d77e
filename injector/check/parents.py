"""The block that a class is derived or copied from."""

import re

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import signature
from yoloinject.model.graph import Graph
from yoloinject.model.stock_blocks import STOCK
from yoloinject.slots import twin_of

OFTEN_RENAMED = ("C3k2", "C2f")  # a copy of these is known by its parameters alone


def stock_parents(graph: Graph) -> dict[str, str]:
    """Return the stock block behind each derived block of a model."""
    parents = {row.module: parent_of(graph.checkout, row.module) for row in graph.rows}
    return {name: parent for name, parent in parents.items() if parent in STOCK and parent != name}


def parent_of(checkout: Checkout, name: str) -> str | None:
    """Return the block that a class is derived or copied from, among those that the parser names."""
    if name in checkout.injected_classes:
        return twin_of(checkout.injected_classes[name][1]) or None
    is_in_parser = checkout.parser.main.naming
    if name in STOCK and is_in_parser(name):
        return None

    ancestor = next(filter(is_in_parser, checkout.lineage(name)[1:]), None)
    original = _copied_from(checkout, name)
    if ancestor and original in checkout.lineage(ancestor)[1:]:
        return ancestor  # the nearer of the two
    if original or ancestor:
        return original or ancestor
    return next((each for each in OFTEN_RENAMED if is_in_parser(each) and _are_alike(checkout, name, each)), None)


def telltale_parameters(checkout: Checkout, name: str) -> list[str]:
    """Return the two parameters after the widths, which tell the stock blocks apart."""
    return [each.name for each in (signature(checkout, name) or [])[2:4]]


def _copied_from(checkout: Checkout, name: str) -> str | None:
    """A pasted copy keeps its original's parameters, and as a rule its name: C2f_SA, or MyC3k2."""
    others = sorted(each for each in checkout.parser.main.width_test.members.ever if each != name)
    namesakes = [each for each in others if re.search(rf"{re.escape(each)}(?![a-z0-9])", name)]
    return max((each for each in namesakes if _are_alike(checkout, name, each)), key=len, default=None)


def _are_alike(checkout: Checkout, name: str, other: str) -> bool:
    parameters = telltale_parameters(checkout, name)
    return bool(parameters) and parameters == telltale_parameters(checkout, other)
