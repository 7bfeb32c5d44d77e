"""Run a model once, to learn what each of its rows reads and writes."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import nn

from ..models import input_channels
from ..tensors import map_tensors, maps_in, tensors_in

SIZE = 256  # ultralytics measures strides at this size, so a block that fails on smaller maps still runs


@dataclass
class Row:
    layer: Any
    module: str  # as the yaml has it
    settings: list[Any]  # the repeats and the arguments, as the yaml has them
    in_backbone: bool
    is_head: bool
    inputs: list[int]  # the image is -1
    arguments: tuple[Any, ...] = ()  # what the layer was called with
    shape: tuple[int, ...] = ()  # empty unless the output is one map
    output_sizes: list[int] = field(default_factory=list)  # the height of each map that it gives
    # The parts of the layer, itself included, that turn one map into another of the same shape; with that shape.
    shape_keepers: dict[nn.Module, torch.Size] = field(default_factory=dict)

    @property
    def blocks(self) -> list[Any]:
        """Return the row's module, or each of them where the parser repeats it."""
        return list(self.layer) if type(self.layer) is nn.Sequential else [self.layer]

    @property
    def channels(self) -> int:
        return self.shape[1] if self.shape else 0

    @property
    def size(self) -> int:
        """Return the height of its output, or 0 unless that is one map."""
        return self.shape[2] if self.shape else 0

    @property
    def works_on_every_level(self) -> bool:
        """Tell whether it gives a map for each of several that it reads, as DyHead does with one set of weights."""
        return len(set(self.input_sizes)) > 1 and self.output_sizes == self.input_sizes

    @property
    def input_sizes(self) -> list[int]:
        return [each.shape[2] for each in tensors_in(self.arguments[:1]) if _is_map(each)]


def read_rows(model: Any) -> list[Row]:
    backbone = model.yaml["backbone"]
    rows = []
    for index, (layer, (_, repeats, module, arguments)) in enumerate(zip(model.model, backbone + model.yaml["head"])):
        sources = [layer.f] if isinstance(layer.f, int) else layer.f
        inputs = [index + source if source < 0 else source for source in sources]
        module = "Conv" if module == "Conv_needs_injected_loss" else module  # the same class, under a second name
        rows.append(Row(layer, module, [repeats, arguments], index < len(backbone), layer is model.model[-1], inputs))

    with contextlib.ExitStack() as hooks, torch.no_grad():
        for row in rows:
            hooks.callback(row.layer.register_forward_pre_hook(partial(_note_arguments, row)).remove)
            for part in row.layer.modules():
                hooks.callback(part.register_forward_hook(partial(_note_shape, row)).remove)
        model.eval()(torch.rand(1, input_channels(model.yaml), SIZE, SIZE))
    return rows


def _note_arguments(row: Row, layer: nn.Module, arguments: tuple[Any, ...]) -> None:
    row.arguments = map_tensors(torch.clone, arguments)  # older heads overwrite their list


def _note_shape(row: Row, part: nn.Module, arguments: tuple[Any, ...], output: Any) -> None:
    if part is row.layer:
        row.output_sizes = [each.shape[2] for each in maps_in(output)]
    if not _is_map(output):
        return
    if part is row.layer:
        row.shape = tuple(output.shape)
    if len(arguments) == 1 and _is_map(arguments[0]) and arguments[0].shape == output.shape:
        row.shape_keepers[part] = output.shape


def _is_map(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dim() == 4
