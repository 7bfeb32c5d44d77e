"""Measure each row of some models: its class, structure, size, width and stride."""

from __future__ import annotations

import zlib
from typing import Any

import torch

from .models import build, count_parameters, input_channels, output_shapes

SIZE = 256  # a multiple of every stock stride


def main(request: dict[str, Any]) -> list[list[dict[str, Any]]]:
    return [measure(config, request.get("size", SIZE)) for config in request["configs"]]


def measure(config: dict[str, Any], size: int = SIZE) -> list[dict[str, Any]]:
    model = build(config).eval()
    shapes = output_shapes(model, torch.zeros(1, input_channels(config), size, size))
    maps = [shape if shape and len(shape) == 4 else None for shape in shapes]
    return [
        {
            "name": type(layer).__name__,
            "parameters": count_parameters(layer),
            "structure": zlib.crc32(repr(layer).encode()),  # of every part's class and settings
            "shape": shape and shape[1:],
            "stride": shape and round(size / shape[2]),
        }
        for layer, shape in zip(model.model, maps)
    ]
