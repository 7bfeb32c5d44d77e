"""Normalization-based Attention Module.

Paper: NAM: Normalization-based Attention Module, 2021, https://arxiv.org/abs/2111.12419
Departures: like the authors' code, this is only the channel half of the paper's module. The L1 penalty on the scales is
left out, as it belongs to the training loop.
"""

from __future__ import annotations

import torch
from torch import nn


class NAM(nn.Module):
    """Gate each channel by its batch norm, weighted by that channel's share of the norm's scales."""

    def __init__(self, c1: int) -> None:
        super().__init__()
        self.bn = nn.BatchNorm2d(c1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        scales = self.bn.weight.detach().abs()
        shares = scales / scales.sum().clamp(min=torch.finfo(scales.dtype).tiny)  # the scales may all be zero
        y: torch.Tensor = self.bn(x)
        return x * (y * shares.to(y.dtype)[:, None, None]).sigmoid()
