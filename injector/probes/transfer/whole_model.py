"""Fill a model's rows from their partners, one after the other, and say for each what arrived."""

from __future__ import annotations

import copy
from typing import NamedTuple

from ..messages.transfer import CarriedRow
from .alignment import align
from .channels import Channels, Labels, order_of, order_to_write
from .filling import Filling, fill_row
from .heads import line_up
from .orders import Order
from .pairing import Classes
from .rows import Row


class FilledRow(NamedTuple):
    filling: Filling
    inputs: list[tuple[Labels, Labels]]  # each input's channels, here and in the source


def transfer(classes: Classes, ours: list[Row], theirs: list[Row]) -> list[CarriedRow]:
    """Fill a model from a source, whose head this may rearrange."""
    partners = align(classes, ours, theirs)
    head = ours[-1].layer
    line_up(ours[-1], theirs[-1])
    for part in head.modules():
        part.training = bool(list(part.children()))  # some branches run only in training; the batch norms must not

    filler = Filler(classes, ours, theirs, partners)
    filled = filler.fill({})
    # If a reader cannot follow a shuffle, the row before the shuffle may be able to make up for it.
    if output_orders := _orders_to_write(filled):
        second = filler.fill(output_orders)
        filled = second if _left_out(second) < _left_out(filled) else filler.fill({})
    head.eval()
    return [_report(index, row, filled[index], partners.get(index), theirs) for index, row in enumerate(ours)]


class Filler:
    def __init__(self, classes: Classes, ours: list[Row], theirs: list[Row], partners: dict[int, int]) -> None:
        self.classes, self.ours, self.theirs = classes, ours, theirs
        self.new_values = [copy.deepcopy(row.layer.state_dict()) for row in ours]
        # A row without tensors makes no channels of its own.
        self.partners = {index: partner for index, partner in partners.items() if theirs[partner].layer.state_dict()}
        self.their_channels = Channels()
        for index, row in enumerate(theirs):
            if index in self.partners.values():
                self.their_channels.add_made(index, row, index, [])
            else:
                self.their_channels.add_handed_on(index, row)

    def fill(self, output_orders: dict[object, Order]) -> list[FilledRow]:
        """Start afresh. The partners of some rows of the source are asked to write in another order."""
        channels = Channels()
        filled = []
        for index, row in enumerate(self.ours):
            row.layer.load_state_dict(self.new_values[index])
            if index not in self.partners:
                channels.add_handed_on(index, row)
                filled.append(FilledRow(Filling(), []))
                continue
            partner = self.partners[index]
            other = self.theirs[partner]
            inputs = list(zip(channels.inputs(row), self.their_channels.inputs(other)))
            input_orders = [order_of(mine, its) for mine, its in inputs]
            pairs = self.classes.pair_rows(row, other)
            filling = fill_row(row, other, pairs, input_orders, output_orders.get(partner))
            channels.add_made(index, row, partner, filling.moves)
            filled.append(FilledRow(filling, inputs))
        return filled


def _orders_to_write(filled: list[FilledRow]) -> dict[object, Order]:
    """Return the rows that could give the stuck readers their channels in the source's order, and how."""
    orders = {}
    for mine, its in (each for row in filled if row.filling.left_out for each in row.inputs):
        if (order := order_to_write(mine, its)) is not None:
            maker, _ = mine[0]
            orders[maker] = order
    return orders


def _left_out(filled: list[FilledRow]) -> int:
    return sum(len(row.filling.left_out) for row in filled)


def _report(index: int, row: Row, filled: FilledRow, partner: int | None, theirs: list[Row]) -> CarriedRow:
    filling = filled.filling
    tensors = {name: id(tensor) for name, tensor in row.layer.state_dict(keep_vars=True).items()}
    return CarriedRow(
        index=index,
        module=row.module,
        source=partner,
        source_module="" if partner is None else theirs[partner].module,
        arrived=[name for name, tensor in tensors.items() if tensor in filling.arrived],
        new=[name for name, tensor in tensors.items() if tensor not in filling.arrived],
        left_out=[name for name, tensor in tensors.items() if tensor in filling.left_out],
        reordered=filling.reordered,
        other_input=bool(filling.arrived) and any(its and set(mine) != set(its) for mine, its in filled.inputs),
    )
