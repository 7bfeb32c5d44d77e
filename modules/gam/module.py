"""Global Attention Mechanism.

Paper: Global Attention Mechanism: Retain Information to Enhance Channel-Spatial Interactions, 2021,
https://arxiv.org/abs/2112.05561
Departures: no code by the authors is known, so this is the common community form, with ungrouped convolutions. The
hidden width is kept at 1 or more.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


def _conv7x7(c1: int, c2: int, act: nn.Module) -> Conv:
    layer = Conv(c1, c2, 7, act=act)
    layer.conv = nn.Conv2d(c1, c2, 7, padding=3)  # with a bias, which Conv lacks
    return layer


class GAM(nn.Module):
    """Gate every value twice, without pooling: by a per-pixel MLP, then by two 7×7 convolutions."""

    def __init__(self, c1: int, rate: int = 4) -> None:
        super().__init__()
        if rate < 1:
            raise ValueError(f"GAM needs a rate of 1 or more, not {rate}.")
        hidden = max(c1 // rate, 1)
        self.channel = nn.Sequential(nn.Conv2d(c1, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, c1, 1), nn.Sigmoid())
        self.spatial = nn.Sequential(_conv7x7(c1, hidden, nn.ReLU()), _conv7x7(hidden, c1, nn.Sigmoid()))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = x * self.channel(x)
        gate: torch.Tensor = self.spatial(y)
        return y * gate
