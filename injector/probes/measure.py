"""Measure each row of some models: its class, structure, size, width and stride."""

from __future__ import annotations

import zlib
from typing import Any

import torch

from .messages import Config
from .messages.measure import ANY_STRIDE, MeasuredMap, MeasuredRow, MeasureRequest
from .models import build, count_parameters, input_channels, output_shapes
from .row_hooks import after_each_row
from .tensors import maps_in


def main(request: MeasureRequest) -> list[list[MeasuredRow]]:
    torch.set_num_threads(1)  # on a busy machine, threads that wait for each other cost more than the work
    return [measure(config, request["size"]) for config in request["configs"]]


def measure(config: Config, size: int = ANY_STRIDE) -> list[MeasuredRow]:
    model = build(config).eval()
    maps: dict[int, list[MeasuredMap]] = {}

    def note(index: int, output: Any) -> None:
        maps[index] = [{"channels": each.shape[1], "stride": round(size / each.shape[2])} for each in maps_in(output)]

    with after_each_row(model.model[:-1], note):
        shapes = output_shapes(model, torch.zeros(1, input_channels(config), size, size))
    shapes = [shape if shape and len(shape) == 4 else None for shape in shapes]
    return [
        {
            "name": type(layer).__name__,
            "parameters": count_parameters(layer),
            "structure": zlib.crc32(repr(layer).encode()),
            "shape": shape[1:] if shape else None,
            "stride": round(size / shape[2]) if shape else None,
            "maps": maps.get(index, []),
        }
        for index, (layer, shape) in enumerate(zip(model.model, shapes))
    ]
