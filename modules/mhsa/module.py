"""Multi-Head Self-Attention and BoT3.

Paper: Bottleneck Transformers for Visual Recognition, CVPR 2021, https://arxiv.org/abs/2101.11605
Departures: as in YOLO tutorials, it has no position term, so it takes a map of any size, and it does not scale its
scores. It uses gcd(channels, heads) heads, and attends in fp32. BoT3 omits a linear layer that community copies hold
and never call.
"""

from __future__ import annotations

import math

import torch
from torch import nn
from ultralytics.nn.modules import Conv

from .._shared.attending import attend_over_map


class MHSA(nn.Module):
    """Self-attention over all pixels, with no scaling, position term or output layer."""

    def __init__(self, c1: int, heads: int = 4) -> None:
        super().__init__()
        if heads < 1:
            raise ValueError(f"MHSA needs 1 or more heads, not {heads}.")
        self.heads = math.gcd(c1, heads)
        self.query = nn.Conv2d(c1, c1, 1)
        self.key = nn.Conv2d(c1, c1, 1)
        self.value = nn.Conv2d(c1, c1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return attend_over_map(self.query(x), self.key(x), self.value(x), self.heads, scale=1.0)


class _BottleneckTransformer(nn.Module):
    def __init__(self, c1: int, heads: int) -> None:
        super().__init__()
        self.cv1 = Conv(c1, c1)
        self.cv2 = MHSA(c1, heads)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.cv2(self.cv1(x))
        return x + y


class BoT3(nn.Module):
    """A C3 block whose bottlenecks have MHSA in place of their 3×3 convolution."""

    def __init__(self, c1: int, c2: int, n: int = 1, e: float = 0.5, heads: int = 4) -> None:
        super().__init__()
        if not e > 0:
            raise ValueError(f"BoT3 needs a positive e, not {e}.")
        hidden = max(int(c2 * e), 1)
        self.cv1 = Conv(c1, hidden)
        self.cv2 = Conv(c1, hidden)
        self.cv3 = Conv(2 * hidden, c2)
        self.m = nn.Sequential(*(_BottleneckTransformer(hidden, heads) for _ in range(n)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.cv3(torch.cat((self.m(self.cv1(x)), self.cv2(x)), 1))
        return y
