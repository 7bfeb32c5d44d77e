"""Efficient Local Attention.

Paper: ELA: Efficient Local Attention for Deep Convolutional Neural Networks, 2024, https://arxiv.org/abs/2403.01123
Departures: no code by the authors is known, so this is the common community form of the paper's size B. The norm has
gcd(width, 16) groups, so any width works.
"""

from __future__ import annotations

import math

import torch
from torch import nn


def _profiles(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return each channel's row means and column means."""
    if x.is_contiguous(memory_format=torch.channels_last):  # reducing in memory order is ten times faster
        pixels = x.permute(0, 2, 3, 1)
        return pixels.mean(2).transpose(1, 2), pixels.mean(1).transpose(1, 2)
    return x.mean(3), x.mean(2)


class ELA(nn.Module):
    """Gate each channel by row and by column, from a 1-D convolution along each profile."""

    def __init__(self, c1: int, kernel_size: int = 7) -> None:
        super().__init__()
        if kernel_size < 1 or kernel_size % 2 == 0:
            raise ValueError(f"ELA needs a positive, odd kernel_size, not {kernel_size}.")
        self.conv = nn.Conv1d(c1, c1, kernel_size, padding=kernel_size // 2, groups=c1, bias=False)
        self.gn = nn.GroupNorm(math.gcd(c1, 16), c1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows, columns = _profiles(x)
        return x * self._gate(rows).unsqueeze(3) * self._gate(columns).unsqueeze(2)

    def _gate(self, profile: torch.Tensor) -> torch.Tensor:
        gn = self.gn  # its own forward refuses a group of one value, which a 1×1 map can give
        return torch.group_norm(self.conv(profile), gn.num_groups, gn.weight, gn.bias, gn.eps).sigmoid()
