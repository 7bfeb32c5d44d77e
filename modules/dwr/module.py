"""Dilation-wise Residual.

Paper: DWRSeg: Rethinking Efficient Acquisition of Multi-scale Contextual Information for Real-time Semantic
Segmentation, 2022, https://arxiv.org/abs/2212.01173
Departure: no code by the authors is known, so this is the common community form. Its dilated convolutions are dense,
where the paper's are depthwise.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


class DWR(nn.Module):
    """Three 3×3 Convs with dilations 1, 3 and 5 of one narrower map, mixed and added to the input."""

    def __init__(self, c1: int) -> None:
        super().__init__()
        half = max(c1 // 2, 1)
        self.reduce = Conv(c1, half, 3)
        self.branches = nn.ModuleList([Conv(half, c1, 3), Conv(half, half, 3, d=3), Conv(half, half, 3, d=5)])
        self.out = Conv(c1 + 2 * half, c1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        reduced = self.reduce(x)
        y: torch.Tensor = self.out(torch.cat([branch(reduced) for branch in self.branches], 1))
        return x + y
