"""Measure each row of some models: its class, structure, size, width and stride."""

from __future__ import annotations

import zlib

import torch

from .messages import Config
from .messages.measure import ANY_STRIDE, MeasuredRow, MeasureRequest
from .models import build, count_parameters, input_channels, output_shapes


def main(request: MeasureRequest) -> list[list[MeasuredRow]]:
    torch.set_num_threads(1)  # on a busy machine, threads that wait for each other cost more than the work
    return [measure(config, request["size"]) for config in request["configs"]]


def measure(config: Config, size: int = ANY_STRIDE) -> list[MeasuredRow]:
    model = build(config).eval()
    shapes = output_shapes(model, torch.zeros(1, input_channels(config), size, size))
    maps = [shape if shape and len(shape) == 4 else None for shape in shapes]
    return [
        {
            "name": type(layer).__name__,
            "parameters": count_parameters(layer),
            "structure": zlib.crc32(repr(layer).encode()),
            "shape": shape[1:] if shape else None,
            "stride": round(size / shape[2]) if shape else None,
        }
        for layer, shape in zip(model.model, maps)
    ]
