"""Linear Deformable Convolution (AKConv).

Paper: LDConv: Linear deformable convolution for improving convolutional neural networks, Image and Vision Computing
2024, https://arxiv.org/abs/2311.11587
Departures: it predicts its offsets and samples in fp32. It omits the authors' backward hook, which has no effect.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv

from .._shared.initial_weights import _InitialWeights, set_to_zero
from .._shared.precision import without_autocast
from .._shared.sampling import positions, read, tap_pattern


class _FixedOffsets(_InitialWeights):
    def reset_parameters(self) -> None:
        (offset,) = self.layers
        set_to_zero(offset.weight)


def _edge_factor(at: torch.Tensor, size: int) -> torch.Tensor:
    """Return 2 below 0 and from size - 1 on, and else 1. It compares nothing, since NCNN has no booleans."""
    pixel = at.detach().floor()
    return 1 + (-pixel).clamp(0, 1) + (pixel - (size - 2)).clamp(0, 1)


class LDConv(nn.Module):
    """A convolution over any number of points, which move by learned offsets."""

    repeatable_on_cuda = True  # for `yoloinject check`, which sees only what runs on the CPU

    def __init__(self, c1: int, c2: int, num_param: int = 5, s: int = 1) -> None:
        super().__init__()
        if min(num_param, s) < 1:
            raise ValueError(f"LDConv needs num_param and s of 1 or more, not {num_param} and {s}.")
        self.num_param, self.s = num_param, s
        self.offset = nn.Conv2d(c1, 2 * num_param, 3, s, 1)
        self.mix = Conv(c1 * num_param, c2)
        self.initial_weights = _FixedOffsets(self.offset)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, _, h, w = x.shape
        down, across = self._offsets(x).chunk(2, 1)
        rows, columns = tap_pattern(self.num_param, round(math.sqrt(self.num_param)), x)
        rows, columns = positions(down + rows, across + columns, self.s)
        # The authors' interpolation counts the map's edge twice, and their results include that.
        factor = _edge_factor(rows, h) * _edge_factor(columns, w)
        points = read(x, rows, columns, "border").reshape(b, -1, *rows.shape[1:]) * factor.unsqueeze(1)
        y: torch.Tensor = self.mix(points.flatten(1, 2).to(x.dtype))
        return y

    def _offsets(self, x: torch.Tensor) -> torch.Tensor:
        """Predict them in fp32: a rounding error that carries a point over the edge doubles its value."""
        with without_autocast(x):
            if self.offset.weight.dtype == torch.float32:
                offsets: torch.Tensor = self.offset(x.float())  # a call of the layer, so that its GFLOPs count
                return offsets
            weight, bias = (each.float() for each in self.offset.parameters())
            return F.conv2d(x.float(), weight, bias, self.s, 1)
