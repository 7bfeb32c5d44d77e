"""Atrous Spatial Pyramid Pooling.

Paper: Rethinking Atrous Convolution for Semantic Image Segmentation (DeepLabv3), 2017, https://arxiv.org/abs/1706.05587
Departure: this is the form that YOLO tutorials use. It has no batch norm and no activation, so it is purely affine. The
paper's has both.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn


class ASPP(nn.Module):
    """Merge the map's mean, a 1×1 convolution, and a dilated 3×3 convolution for each rate."""

    def __init__(self, c1: int, c2: int, rates: tuple[int, ...] = (6, 12, 18)) -> None:
        super().__init__()
        if not isinstance(rates, (tuple, list)) or any(rate < 1 for rate in rates):
            raise ValueError(f"ASPP needs a list of positive rates, such as [6, 12, 18], not {rates}.")
        self.overall = nn.Conv2d(c1, c2, 1)
        self.point = nn.Conv2d(c1, c2, 1)
        self.dilated = nn.ModuleList(nn.Conv2d(c1, c2, 3, padding=rate, dilation=rate) for rate in rates)
        self.out = nn.Conv2d((2 + len(rates)) * c2, c2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        overall = F.interpolate(self.overall(x.mean((2, 3), keepdim=True)), x.shape[2:])  # NCNN has no expand
        y: torch.Tensor = self.out(torch.cat([overall, self.point(x), *(conv(x) for conv in self.dilated)], 1))
        return y
