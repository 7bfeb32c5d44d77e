"""Find, for each row of a variant, the row that stands in its place in the source."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from ..models import input_channels
from ..tensors import map_tensors, tensors_in
from .pairing import Classes, Pairing

SIZE = 128  # a multiple of every stock stride, with enough positions for RT-DETR's queries


@dataclass
class Row:
    layer: Any
    fields: list[Any]  # as the yaml has them
    in_backbone: bool
    inputs: list[int]  # the image is -1
    arguments: tuple[Any, ...] = ()  # what the layer was called with
    shape: tuple[int, ...] = ()  # empty unless the output is one map

    @property
    def blocks(self) -> list[Any]:
        """Return the row's module, or each of them where the parser repeats it."""
        return list(self.layer) if type(self.layer) is nn.Sequential else [self.layer]

    @property
    def input_sizes(self) -> list[int]:
        return [each.shape[2] for each in tensors_in(self.arguments[:1]) if each.dim() == 4]


def read_rows(model: Any) -> list[Row]:
    """Run a model once, and return its graph with the shapes."""
    backbone = model.yaml["backbone"]
    rows = []
    for index, (layer, fields) in enumerate(zip(model.model, backbone + model.yaml["head"])):
        sources = [layer.f] if isinstance(layer.f, int) else layer.f
        rows.append(Row(layer, fields, index < len(backbone), [index + f if f < 0 else f for f in sources]))
    by_layer = {row.layer: row for row in rows}

    def before(layer: nn.Module, arguments: tuple[Any, ...]) -> None:
        by_layer[layer].arguments = map_tensors(torch.clone, arguments)  # older heads overwrite their list

    def after(layer: nn.Module, _: Any, output: Any) -> None:
        is_map = isinstance(output, torch.Tensor) and output.dim() == 4
        by_layer[layer].shape = tuple(output.shape) if is_map else ()

    hooks = [row.layer.register_forward_pre_hook(before) for row in rows]
    hooks += [row.layer.register_forward_hook(after) for row in rows]
    model.eval()(torch.rand(1, input_channels(model.yaml), SIZE, SIZE))
    for hook in hooks:
        hook.remove()
    return rows


def pair_rows(classes: Classes, ours: Row, theirs: Row) -> Pairing:
    found = Pairing()
    for mine, its in zip(ours.blocks, theirs.blocks):
        found += classes.pair(mine, its)
    return found


def align(classes: Classes, ours: list[Row], theirs: list[Row]) -> dict[int, int]:
    """Return the best pairing of rows that keeps their order. The heads are always each other's partners."""
    around, around_theirs = _neighbours(classes, ours), _neighbours(classes, theirs)
    # best[j]: the score and the pairs for our rows so far against their first j rows.
    best: list[tuple[float, dict[int, int]]] = [(0, {})] * len(theirs)
    for i, row in enumerate(ours[:-1]):
        previous, best = best, [(0, {})]
        for j, other in enumerate(theirs[:-1]):
            choices = [previous[j + 1], best[j]]
            if likeness := _likeness(classes, row, other):
                likeness += len(around[i] & around_theirs[j]) / 16
                choices.append((previous[j][0] + likeness, {**previous[j][1], i: j}))
            best.append(max(choices, key=lambda choice: choice[0]))
    return {**best[-1][1], len(ours) - 1: len(theirs) - 1}


def _likeness(classes: Classes, ours: Row, theirs: Row) -> float:
    """Return 0 for rows that cannot stand in the same place."""
    if (ours.shape[2:], set(ours.input_sizes)) != (theirs.shape[2:], set(theirs.input_sizes)):
        return 0
    place = 0.25 + 0.25 * (ours.in_backbone == theirs.in_backbone)
    if classes.role(ours.blocks[0]) != classes.role(theirs.blocks[0]):
        return place if ours.shape == theirs.shape else 0
    count = len(theirs.layer.state_dict())
    share = len(pair_rows(classes, ours, theirs).tensors) / count if count else ours.shape == theirs.shape
    return place + 1 + 2 * share + 0.25 * (ours.fields[1::2] == theirs.fields[1::2])


def _neighbours(classes: Classes, rows: list[Row]) -> list[set[tuple[str, str]]]:
    """Describe what each row reads and what reads it, which tells apart rows that are otherwise alike."""
    found: list[set[tuple[str, str]]] = [set() for _ in rows]
    for index, row in enumerate(rows):
        for source in (source for source in row.inputs if source >= 0):
            found[index].add(("reads", classes.role(rows[source].blocks[0])))
            found[source].add(("feeds", classes.role(row.blocks[0])))
    return found
