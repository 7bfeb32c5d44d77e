"""What DCNv3 and DCNv4 have in common."""

from __future__ import annotations

import math

import torch
from torch import nn
from ultralytics.nn.modules import Conv

from .initial_weights import _InitialWeights, set_to_zero
from .sampling import positions, read, tap_pattern


class _XavierThenZeros(_InitialWeights):
    def reset_parameters(self) -> None:
        value, out, *predictors = self.layers
        nn.init.xavier_uniform_(value.weight)
        nn.init.xavier_uniform_(out.weight)
        set_to_zero(*(layer.weight for layer in predictors), *(layer.bias for layer in self.layers))


class _GroupedDeformable(nn.Module):
    """Sum k×k moving taps of each group of channels, between two 1×1 convolutions. A subclass predicts the taps."""

    repeatable_on_cuda = True  # for `yoloinject check`, which sees only what runs on the CPU

    def __init__(self, c1: int, c2: int, k: int, s: int, g: int) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0 or min(s, g) < 1:
            raise ValueError(
                f"{type(self).__name__} needs an odd k, and k, s and g of 1 or more, not {k}, {s} and {g}."
            )
        self.k, self.s, self.groups = k, s, math.gcd(c2, g)
        self.adjust = nn.Identity() if c1 == c2 else Conv(c1, c2)
        self.value = nn.Conv2d(c2, c2, 1)
        self.out = Conv(c2, c2)
        self.out.conv = nn.Conv2d(c2, c2, 1)  # with a bias, which Conv lacks

    def predict(self, u: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the offsets, as (batch, groups·2k², h, w), and the taps' weights, as (batch, groups, k², h·w)."""
        raise NotImplementedError

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        u = self.adjust(x)
        offsets, weights = self.predict(u)
        b, _, h, w = offsets.shape
        k, groups = self.k, self.groups
        across, down = offsets.float().reshape(b, -1, 2, h, w).unbind(2)
        # The taps go column by column.
        columns, rows = (each.repeat(1, groups, 1, 1) - k // 2 for each in tap_pattern(k * k, k, x))
        value = self.value(u)
        taps = read(value, *positions(down + rows, across + columns, self.s), "zeros", groups)
        summed = (taps.reshape(b, groups, -1, k * k, h * w) * weights.float().unsqueeze(2)).sum(3)
        y: torch.Tensor = self.out(summed.reshape(b, -1, h, w).to(value.dtype))
        return y
