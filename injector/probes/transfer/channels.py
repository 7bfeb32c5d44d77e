"""Follow each channel through both models, to learn in which order every row gets its input.

A channel's label is the source's row that makes it and its number there. Partners label their channels alike.
"""

from __future__ import annotations

from typing import List, Tuple

import torch

from .orders import Order, shuffle_of
from .rows import Row

Labels = List[Tuple[object, int]]


class Channels:
    """The labels of one model's rows, which are added in order."""

    def __init__(self) -> None:
        self._labels: dict[int, Labels] = {}
        self._list_makers: dict[int, int] = {}  # for the rows that give a list of maps

    def inputs(self, row: Row) -> list[Labels]:
        return [self._labels.get(source, []) for source in row.inputs]

    def add_made(self, index: int, row: Row, maker: int, moves: list[Order]) -> None:
        """Add a row that writes the channels of the source's row `maker`."""
        if not row.shape:
            self._list_makers[index] = maker
        labels = _numbered(maker, row)
        for order in moves:
            labels = _in_order(labels, order)
        self._labels[index] = labels

    def add_handed_on(self, index: int, row: Row) -> None:
        """Add a row that only passes channels on, if their number allows: Concat, Upsample, or an inserted one."""
        inputs = self.inputs(row)
        labels = [label for each in inputs for label in each]
        if len(row.inputs) == 1 and row.inputs[0] in self._list_makers:
            labels = _numbered((self._list_makers[row.inputs[0]], row.size), row)
        elif len(labels) != row.channels:
            # A fusing layer stands for the one of its inputs that has its own size.
            alike = [each for each, size in zip(inputs, row.input_sizes) if row.shape[1:3] == (len(each), size)]
            labels = alike[0] if alike else _numbered(object(), row)
        shape = row.shape_keepers.get(row.layer)
        order = shuffle_of(row.layer, shape) if shape else None
        self._labels[index] = labels if order is None else _in_order(labels, order)


def order_of(ours: Labels, theirs: Labels) -> Order | None:
    """Return where each of our channels stood in the source, if any has moved. New ones take the places left."""
    if len(ours) != len(theirs):
        return None
    free: dict[tuple[object, int], list[int]] = {}
    for place, label in enumerate(theirs):
        free.setdefault(label, []).append(place)
    known = [free[label].pop(0) if free.get(label) else None for label in ours]
    left = iter(sorted(place for places in free.values() for place in places))
    order = [next(left) if place is None else place for place in known]
    return None if order == sorted(order) else torch.tensor(order)


def order_to_write(ours: Labels, theirs: Labels) -> Order | None:
    """Return the order in which one row must write, for its channels to arrive as they did in the source."""
    makers = {maker for maker, _ in ours}
    if ours == theirs or len(makers) != 1 or set(ours) != set(theirs) or len(set(ours)) != len(ours):
        return None
    wanted = {channel: its_channel for (_, channel), (_, its_channel) in zip(ours, theirs)}
    return torch.tensor([wanted[channel] for channel in sorted(wanted)])


def _numbered(maker: object, row: Row) -> Labels:
    return [(maker, channel) for channel in range(row.channels)]


def _in_order(labels: Labels, order: Order) -> Labels:
    return [labels[place] for place in order.tolist()]
