"""Focal Modulation.

Paper: Focal Modulation Networks, NeurIPS 2022, https://arxiv.org/abs/2203.11926
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn


class FocalModulation(nn.Module):
    """Gather context with a chain of depthwise convolutions and the map's mean, and multiply a query by it."""

    def __init__(self, c1: int, focal_window: int = 3, focal_level: int = 2, focal_factor: int = 2) -> None:
        super().__init__()
        if focal_window < 1 or focal_window % 2 == 0:
            raise ValueError(f"FocalModulation needs a positive, odd focal_window, not {focal_window}.")
        if focal_level < 1:
            raise ValueError(f"FocalModulation needs a focal_level of 1 or more, not {focal_level}.")
        if focal_factor < 0 or focal_factor % 2:
            raise ValueError(f"FocalModulation needs an even focal_factor of 0 or more, not {focal_factor}.")
        kernels = [focal_window + level * focal_factor for level in range(focal_level)]
        self.sizes = [c1, c1] + [1] * (focal_level + 1)  # the query, the context, and the gates
        self.project = nn.Conv2d(c1, sum(self.sizes), 1)
        self.levels = nn.ModuleList(nn.Conv2d(c1, c1, k, padding=k // 2, groups=c1, bias=False) for k in kernels)
        self.modulator = nn.Conv2d(c1, c1, 1)
        self.out = nn.Conv2d(c1, c1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        query, context, *gates = torch.split(self.project(x), self.sizes, 1)
        gated = []
        for level, gate in zip(self.levels, gates):
            context = F.gelu(level(context))
            gated.append(context * gate)
        overall = F.gelu(context.mean((2, 3), keepdim=True)) * gates[-1]
        y: torch.Tensor = self.out(query * self.modulator(sum(gated, overall)))
        return y
