"""Copy one row's tensors from its partner, so that each weight reads the channels that it was trained on."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from itertools import zip_longest

import torch
from torch import nn

from ..tensors import map_tensors
from .orders import Order, reordered, shuffle_of
from .pairing import Pairs
from .rows import Row
from .trace import Adjustment, Arguments, StandIns, Stuck, Trace, reorder


@dataclass
class Filling:
    arrived: set[int] = field(default_factory=set)  # the ids of our tensors
    left_out: set[int] = field(default_factory=set)  # those that fit, but would read the wrong channels
    reordered: bool = False
    moves: list[Order] = field(default_factory=list)  # one after the other, they turn the partner's output into ours


def fill_row(
    ours: Row, theirs: Row, pairs: Pairs, input_orders: list[Order | None], output_order: Order | None
) -> Filling:
    """Fill what can be adjusted, and write in `output_order` if that can be done. The rest keeps its new values."""
    new_values, trained_values = (copy.deepcopy(row.layer.state_dict()) for row in (ours, theirs))
    offered = {id(mine) for mine, _ in pairs}
    while True:
        try:
            filling = _fill(ours, theirs, pairs, input_orders, output_order)
        except Stuck as stuck:
            ours.layer.load_state_dict(new_values)
            if not pairs:
                return Filling(left_out=offered)
            rest = [(mine, its) for mine, its in pairs if stuck.tensors.isdisjoint((id(mine), id(its)))]
            pairs = rest if len(rest) < len(pairs) else []
        else:
            filling.left_out = offered - filling.arrived
            return filling
        finally:
            theirs.layer.load_state_dict(trained_values)


def _fill(
    ours: Row, theirs: Row, pairs: Pairs, input_orders: list[Order | None], output_order: Order | None
) -> Filling:
    filling = Filling(arrived={id(mine) for mine, _ in pairs})
    source = Layer(theirs, {id(its) for _, its in pairs}, filling)
    variant = Layer(ours, filling.arrived, filling)

    # The tensors cross over between two layers that have no shuffle which the other lacks.
    source.stand_ins.update(source.shuffles)
    for shuffle in source.shuffles:
        source.switch(shuffle, on=False)
    for mine, its in pairs:
        mine.copy_(its)
    if any(order is not None for order in input_orders):
        variant.reorder_inputs(input_orders)
    for shuffle in variant.shuffles:
        variant.switch(shuffle, on=True)
    if output_order is not None:
        variant.try_to_write(output_order)
    return filling


class Layer:
    """A row's layer, which keeps its function while its channels are moved one step at a time."""

    def __init__(self, row: Row, paired: set[int], filling: Filling) -> None:
        self.row, self.filling = row, filling
        self.trained = {part for part in row.layer.modules() if not paired.isdisjoint(map(id, part.parameters()))}
        self.shuffles: dict[nn.Module, Order] = {}  # those that the partner lacks
        self.stand_ins: StandIns = {}
        self._find_stand_ins(row.layer)

    def _find_stand_ins(self, part: nn.Module) -> None:
        shape = self.row.shape_keepers.get(part)
        if shape is None or part in self.trained or type(part) is nn.Sequential:
            for child in part.children():
                self._find_stand_ins(child)
        elif (order := shuffle_of(part, shape)) is not None:
            self.shuffles[part] = order
            self.stand_ins[part] = None
        elif list(part.parameters()):
            self.stand_ins[part] = None

    def reorder_inputs(self, orders: list[Order | None]) -> None:
        arguments = map_tensors(torch.randn_like, self.row.arguments)
        maps, *others = arguments
        if isinstance(maps, list):
            moved = ([reordered(each, order) for each, order in zip_longest(maps, orders)], *others)
        else:
            moved = (reordered(maps, orders[0]), *others)
        trace = Trace(self.row.layer, self.trained, arguments, self.stand_ins)
        found = trace.follow(moved, self.stand_ins, {})
        if found.stuck and not self.row.is_head:  # a head's branches are independent, so the others can stay
            found = self._follow_shortcut(trace, moved, orders[0])
        self._apply(found)

    def _follow_shortcut(self, trace: Trace, moved: Arguments, order: Order | None) -> Adjustment:
        """What is added to the input must come in its order: from the last convolution, and through any gain."""
        if order is not None:
            for gain in self.row.layer.parameters(recurse=False):
                if gain.shape == order.shape:
                    reorder(gain, order)
            found = trace.follow(moved, self.stand_ins, dict.fromkeys(trace.writers(len(order))[:1], order))
            if not found.stuck:
                return found
        raise Stuck(self.row.layer)

    def switch(self, shuffle: nn.Module, *, on: bool) -> None:
        """Put a shuffle into the layer, or take it out."""
        arguments = map_tensors(torch.randn_like, self.row.arguments)
        trace = Trace(self.row.layer, self.trained, arguments, self.stand_ins)
        order = self.shuffles[shuffle]
        self.stand_ins[shuffle] = order if on else None
        # It is best made up for by the convolution before it, or by the two that a RepConv adds. Else its readers must.
        writers = trace.writers(len(order), before=shuffle)
        for count in (1, 2, 0):
            writes = dict.fromkeys(writers[:count], order.argsort() if on else order)
            found = trace.follow(arguments, self.stand_ins, writes)
            if not found.stuck:
                break
        self._apply(found)

    def try_to_write(self, order: Order) -> None:
        arguments = map_tensors(torch.randn_like, self.row.arguments)
        trace = Trace(self.row.layer, self.trained, arguments, self.stand_ins)
        found = trace.follow(arguments, self.stand_ins, dict.fromkeys(trace.writers(len(order))[:1], order))
        if not found.stuck:
            self._apply(found)

    def _apply(self, found: Adjustment) -> None:
        if found.stuck:
            # The whole branch goes, since what lies behind a new part has lost its input.
            branches = (child for child in self.row.layer.children() if found.stuck[0] in child.modules())
            raise Stuck(next(branches, self.row.layer))
        found.apply()
        if found.reads or found.writes:
            self.filling.reordered = True
        if found.order is not None:
            self.filling.moves.append(found.order)
