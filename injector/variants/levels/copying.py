"""Copy rows by a factor: the same modules, repeats and arguments, with more or fewer channels."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from yoloinject.model.document import Row
from yoloinject.model.draft import Draft, Node, Side
from yoloinject.model.graph import Graph

# How many of a block's first arguments are channels, where that is more than one.
CHANNEL_ARGUMENTS = {"SPPELAN": 2, "C2fAttn": 2, "HGBlock": 2, "RepNCSPELAN4": 3}
HEAD_COUNT = 2  # its place among the arguments of C2fAttn


def copy_rows(
    graph: Graph, draft: Draft, rows: Sequence[Row], factor: Fraction, reads: Mapping[int, Node]
) -> dict[int, Node]:
    """Return a copy of each row, by its number. Copies read each other, and else what `reads` gives for a number."""
    copies: dict[int, Node] = {}
    for row in rows:
        inputs = [copies.get(each) or reads.get(each) or draft.node(graph.rows[each]) for each in row.inputs]
        sources = inputs if isinstance(row.sources, list) else inputs[0]
        copies[row.index] = Node(row.module, scaled_arguments(graph, row, factor), sources, row.repeats)
    return copies


def insert_all(draft: Draft, nodes: Sequence[Node], side: Side, neighbour: Node) -> None:
    for node in nodes if side == "before" else reversed(nodes):
        draft.insert(node, side, neighbour)


def scaled_arguments(graph: Graph, row: Row, factor: Fraction) -> list[Any]:
    arguments = list(row.arguments)
    if factor == 1:
        return arguments
    for place, channels in enumerate(arguments[: _count_channel_arguments(graph, row)]):
        if type(channels) is int:
            arguments[place] = math.ceil(channels * factor / 8) * 8
    if graph.is_a(row, {"C2fAttn"}) and len(arguments) > HEAD_COUNT:
        arguments[HEAD_COUNT] = math.ceil(arguments[HEAD_COUNT] * factor)
    return arguments


def written_channels(graph: Graph, row: Row) -> int | None:
    """Return a row's channels as the yaml states them, in that row or in the last one before it that does."""
    while not graph.checkout.parser.scales_width(row.module):
        if len(row.inputs) > 1 or row.index == 0:
            return graph.outputs[row.index][0].width
        row = graph.rows[row.inputs[0]]
    return row.arguments[0] if row.arguments and type(row.arguments[0]) is int else None


def _count_channel_arguments(graph: Graph, row: Row) -> int:
    for name, count in CHANNEL_ARGUMENTS.items():
        if graph.is_a(row, {name}):
            return count
    slot = graph.slot_of(row.module)
    if slot and slot.takes_one_width:
        return slot.leading  # the parser ignores them, but a reader does not
    return 1 if graph.checkout.parser.scales_width(row.module) else 0
