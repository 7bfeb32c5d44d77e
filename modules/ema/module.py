"""Efficient Multi-Scale Attention.

Paper: Efficient Multi-Scale Attention Module with Cross-Spatial Learning, ICASSP 2023, https://arxiv.org/abs/2305.13563
Departure: it uses gcd(width, factor) groups, so any width works.
"""

from __future__ import annotations

import math

import torch
from torch import nn


class EMA(nn.Module):
    """Gate each group of channels by one map, built from two branches that weight each other."""

    def __init__(self, c1: int, factor: int = 32) -> None:
        super().__init__()
        if factor < 1:
            raise ValueError(f"EMA needs a factor of 1 or more, not {factor}.")
        self.groups = math.gcd(c1, factor)
        g = c1 // self.groups
        self.gn = nn.GroupNorm(g, g)
        self.conv1x1 = nn.Conv2d(g, g, 1)
        self.conv3x3 = nn.Conv2d(g, g, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, c, h, w = x.shape
        g = self.gn.num_channels
        u = x.reshape(-1, g, h, w)
        rows, columns = self.conv1x1(u.mean(3, keepdim=True)), self.conv1x1(u.mean(2, keepdim=True))
        p = torch.group_norm(u * rows.sigmoid() * columns.sigmoid(), g, self.gn.weight, self.gn.bias, self.gn.eps)
        q = self.conv3x3(u)
        gate: torch.Tensor = p.mean((2, 3), keepdim=True).softmax(1) * q + q.mean((2, 3), keepdim=True).softmax(1) * p
        return (u * gate.sum(1, keepdim=True).sigmoid()).reshape(b, c, h, w)
