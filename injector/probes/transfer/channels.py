"""Follow each channel through both graphs, and adjust the layers that get theirs in another order."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, List, Tuple

import torch
from torch import nn

from .pairing import Classes, Pairing
from .reorder import Adjustment, Order, adjust_reader, interleaved, reorder_output
from .rows import Row

Labels = List[Tuple[Any, int]]  # for each channel: the row that makes it, and its number there


class Channels:
    """Rows that are partners label their channels alike, so a reader's two inputs can be compared."""

    def __init__(self, classes: Classes, ours: list[Row], theirs: list[Row], partners: dict[int, int]) -> None:
        self.classes, self.ours, self.theirs = classes, ours, theirs
        # The others only hand channels on, if their width allows: Concat, Upsample, and whatever was inserted.
        self.makers = {i: j for i, j in partners.items() if theirs[j].layer.state_dict() and self._makes(i, j)}
        self.adjusted: set[int] = set()
        self.faults: dict[int, str] = {}

    def adjust(self, pairings: dict[int, Pairing]) -> None:
        theirs: dict[int, Labels] = {}
        for index, row in enumerate(self.theirs):
            own = self._made(index, row) if index in self.makers.values() else None
            theirs[index] = self._leaving(row, own or self._handed_on(row, theirs, ("source", index)))
        ours: dict[int, Labels] = {}
        for index, row in enumerate(self.ours):
            if index not in self.makers:
                ours[index] = self._leaving(row, self._handed_on(row, ours, ("variant", index)))
                continue
            partner = self.makers[index]
            labels = self._made(partner, row)
            if pairings[index].tensors:
                self._adjust_units(index, pairings[index])
                inputs = [(ours.get(i), theirs.get(j)) for i, j in zip(row.inputs, self.theirs[partner].inputs)]
                order = self._adjust_inputs(index, inputs, pairings[index])
                labels = labels if order is None else [labels[at] for at in order.tolist()]
            ours[index] = self._leaving(row, labels)

    def _makes(self, index: int, partner: int) -> bool:
        """Tell a row that does its partner's job from a layer that only happens to stand where another did."""
        ours, theirs = self.ours[index], self.theirs[partner]
        alike = self.classes.role(ours.blocks[0]) == self.classes.role(theirs.blocks[0])
        return alike or not any(self.classes.reorders(row.blocks[0]) for row in (ours, theirs))

    def _adjust_units(self, index: int, pairing: Pairing) -> None:
        carried = {id(ours) for ours, _ in pairing.tensors}
        for part, is_ours in pairing.shuffled:
            if any(id(each) in carried for each in part.parameters()) and reorder_output(part, undo=is_ours):
                self.adjusted.add(index)
            else:
                self.faults[index] = "its units reorder their channels, shortcut included, for the parts behind them"

    def _adjust_inputs(self, index: int, inputs: list[tuple[Any, Any]], pairing: Pairing) -> Order | None:
        row = self.ours[index]
        orders = [_order(ours, theirs) if ours and theirs else None for ours, theirs in inputs]
        if any(ours and theirs and set(ours) != set(theirs) for ours, theirs in inputs):
            self.faults[index] = "it reads other channels than it did in the source"
        if all(order is None for order in orders):
            return None
        with self._without_attention(row) as attention:
            try:
                found = adjust_reader(row.layer, row.arguments, orders, is_head=row is self.ours[-1])
            except Exception:  # its parts take something other than maps, or their sequence depends on the values
                found = Adjustment(stuck=["the layer"])
        carried = {id(ours) for ours, _ in pairing.tensors}
        if found.order is not None and any(id(each) in carried for each in attention.parameters()):
            found.stuck.append("att")
        if found.stuck:
            self.faults[index] = f"its input is reordered, and {found.stuck[0]} cannot be made to follow"
        else:
            self.adjusted.add(index)
        return found.order

    @contextlib.contextmanager
    def _without_attention(self, row: Row) -> Iterator[nn.Module]:
        attention = self._attention(row)
        if attention is None:
            yield nn.Identity()
            return
        row.layer.att = nn.Identity()
        yield attention
        row.layer.att = attention

    def _attention(self, row: Row) -> nn.Module | None:
        return getattr(row.layer, "att", None) if self.classes.host(row.layer) else None

    def _leaving(self, row: Row, labels: Labels) -> Labels:
        for block in (*row.blocks, self._attention(row)):
            if self.classes.reorders(block):
                labels = [labels[at] for at in interleaved(len(labels)).tolist()]
        return labels

    def _handed_on(self, row: Row, known: dict[int, Labels], name: Any) -> Labels:
        inputs = [known.get(source, []) for source in row.inputs]
        width = row.shape[1] if row.shape else 0
        if sum(map(len, inputs)) == width:
            return [label for labels in inputs for label in labels]
        # A fusing layer stands for the one of its inputs that has its own size.
        alike = (labels for labels, size in zip(inputs, row.input_sizes) if row.shape[1:3] == (len(labels), size))
        return next(alike, None) or self._made(name, row)

    @staticmethod
    def _made(name: Any, row: Row) -> Labels:
        return [(name, channel) for channel in range(row.shape[1] if row.shape else 0)]


def _order(ours: Labels, theirs: Labels) -> Order | None:
    """Return where each of our channels stood in the source, if they are the same ones in another order."""
    places: dict[tuple[Any, int], list[int]] = {}
    for place, label in enumerate(theirs):
        places.setdefault(label, []).append(place)
    order = [places[label].pop(0) for label in ours if places.get(label)]
    return torch.tensor(order) if len(order) == len(ours) == len(theirs) and ours != theirs else None
