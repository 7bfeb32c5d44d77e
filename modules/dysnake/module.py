"""Dynamic Snake Convolution.

Paper: Dynamic Snake Convolution based on Topological Geometric Constraints for Tubular Structure Segmentation, ICCV
2023, https://arxiv.org/abs/2307.08388
Departures: as in YOLO tutorials, two snakes stand beside a Conv, and a 1×1 Conv mixes the three. Each snake omits a
kernel that the authors' class holds and never uses. Where 4 does not divide the channels, the last norm of a snake has
fewer, larger groups. It samples in fp32.
"""

from __future__ import annotations

import itertools
import math

import torch
from torch import nn
from ultralytics.nn.modules import Conv

from .._shared.sampling import indices, positions, read


class _Snake(nn.Module):
    """Convolve a line of k taps that bends: each tap drifts sideways from its neighbour nearer the centre."""

    def __init__(self, c1: int, c2: int, k: int, extend_scope: float, vertical: bool) -> None:
        super().__init__()
        self.k, self.extend_scope, self.vertical = k, extend_scope, vertical
        self.steps = nn.Sequential(nn.Conv2d(c1, 2 * k, 3, padding=1), nn.GroupNorm(k, 2 * k), nn.Tanh())
        self.mix = nn.Sequential(nn.Conv2d(c1 * k, c2, 1), nn.GroupNorm(math.gcd(c2, max(c2 // 4, 1)), c2), nn.ReLU())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        k, centre = self.k, self.k // 2
        first = k if self.vertical else 0
        steps = (self.steps(x)[:, first : first + k].float() * self.extend_scope).chunk(k, 1)
        before = list(itertools.accumulate(reversed(steps[:centre])))
        after = list(itertools.accumulate(steps[centre + 1 :]))
        drift = torch.cat([*reversed(before), steps[centre] * 0, *after], 1)
        along = drift.detach() * 0 + (indices(k, 1, x) - centre)  # NCNN cannot expand a constant to the map's size
        rows, columns = positions(along, drift) if self.vertical else positions(drift, along)
        y: torch.Tensor = self.mix(read(x, rows, columns, "border").to(x.dtype))
        return y


class DySnakeConv(nn.Module):
    """A Conv, a horizontal snake and a vertical snake side by side, mixed by a 1×1 Conv."""

    repeatable_on_cuda = True  # for `yoloinject check`, which sees only what runs on the CPU

    def __init__(self, c1: int, c2: int, k: int = 3, extend_scope: float = 1.0) -> None:
        super().__init__()
        if k < 3 or k % 2 == 0:
            raise ValueError(f"DySnakeConv needs an odd k of 3 or more, not {k}.")
        if not extend_scope > 0:
            raise ValueError(f"DySnakeConv needs a positive extend_scope, not {extend_scope}.")
        self.square = Conv(c1, c2, k)
        self.horizontal = _Snake(c1, c2, k, extend_scope, vertical=False)
        self.vertical = _Snake(c1, c2, k, extend_scope, vertical=True)
        self.out = Conv(3 * c2, c2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.out(torch.cat((self.square(x), self.horizontal(x), self.vertical(x)), 1))
        return y
