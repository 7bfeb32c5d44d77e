"""Build a class in one way, feed it a map in one layout, and check the shape that it gives."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from ..limits import parameter_limit
from ..messages.row_classes import Layout
from .unfit import Stage, Unfit, failing


def built(block: Any, arguments: str, c1: int, c2: int, n: int = 1) -> nn.Module:
    with failing(Stage.BUILDING, "cannot be built"), parameter_limit(), torch.enable_grad():
        layer: nn.Module = eval(f"block({arguments})", {"block": block, "c1": c1, "c2": c2, "n": n})
        layer.eval()
    return layer


def expect(layer: nn.Module, layout: Layout, c1: int, size: tuple[int, int], c2: int, factor: float) -> None:
    shape = forward(layer, layout, torch.randn(1, c1, *size)).shape
    if shape != (1, c2, size[0] * factor, size[1] * factor):
        raise wrong_output(c1, size, shape)


def forward(layer: nn.Module, layout: Layout, x: torch.Tensor) -> torch.Tensor:
    with failing(Stage.RUNNING, f"fails on an input of the shape {list(x.shape)}"):
        output = unguarded_forward(layer, layout, x)
    if not isinstance(output, torch.Tensor):
        raise Unfit(Stage.OUTPUT, f"gives a {type(output).__name__}, and a row must give one map")
    return output


def unguarded_forward(layer: nn.Module, layout: Layout, x: torch.Tensor) -> object:
    names: dict[str, object] = {"layer": layer, "x": x, **dict(zip("bchw", x.shape))}
    y = eval(f"layer({layout['arguments']})", names)
    return eval(layout["result"], {**names, "y": y}) if isinstance(y, torch.Tensor) else y


def wrong_output(channels: int, size: tuple[int, int], shape: torch.Size) -> Unfit:
    return Unfit(Stage.OUTPUT, f"turns the shape {[1, channels, *size]} into {list(shape)}, which suits no kind of row")
