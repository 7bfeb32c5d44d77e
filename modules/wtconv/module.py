"""Wavelet convolution.

Paper: Wavelet Convolutions for Large Receptive Fields, ECCV 2024, https://arxiv.org/abs/2407.05848
Departure: only the Haar wavelet is offered. It is plain arithmetic, so the trainer has no stored filters to unfreeze.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn


def _haar(x: torch.Tensor) -> torch.Tensor:
    """Turn each run of four channels from a 2×2 cell into its Haar bands, or back: it is its own inverse."""
    b, c, h, w = x.shape
    basis = x.new_tensor([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]) / 2
    return (basis @ x.reshape(-1, 4, h * w)).reshape(b, c, h, w)


class ScaledConv(nn.Module):
    """A depthwise convolution with a learned scale for each channel."""

    def __init__(self, c: int, k: int, bias: bool, scale: float) -> None:
        super().__init__()
        self.conv = nn.Conv2d(c, c, k, padding=k // 2, groups=c, bias=bias)
        self.scale = nn.Parameter(torch.full((c,), scale))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Scaling the kernel saves a pass over the map, and keeping that map for the backward pass.
        conv = self.conv
        bias = None if conv.bias is None else conv.bias * self.scale
        return F.conv2d(x, conv.weight * self.scale[:, None, None, None], bias, 1, conv.padding, 1, conv.groups)


class WTConv2d(nn.Module):
    """A depthwise convolution of the map, plus one of its Haar bands at each of `levels` coarser scales."""

    def __init__(self, c1: int, c2: int, k: int = 5, stride: int = 1, bias: bool = True, levels: int = 1) -> None:
        super().__init__()
        if c1 != c2:
            raise ValueError(f"WTConv2d keeps the width, so it cannot map {c1} channels to {c2}.")
        if k < 1 or k % 2 == 0:
            raise ValueError(f"WTConv2d needs a positive, odd k, not {k}.")
        if min(stride, levels) < 1:
            raise ValueError(f"WTConv2d needs stride and levels of 1 or more, not {stride} and {levels}.")
        self.stride = stride
        self.base = ScaledConv(c1, k, bias, 1.0)
        self.wavelets = nn.ModuleList(ScaledConv(4 * c1, k, False, 0.1) for _ in range(levels))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.base(x) + self._filter(x, 0)
        return y if self.stride == 1 else y[:, :, :: self.stride, :: self.stride]

    def _filter(self, x: torch.Tensor, level: int) -> torch.Tensor:
        """Filter the bands of x at this level and all deeper ones, and return to the size of x."""
        h, w = x.shape[2:]
        bands = _haar(F.pixel_unshuffle(F.pad(x, [0, w % 2, 0, h % 2]), 2))
        y = F.pixel_shuffle(_haar(self.wavelets[level](bands)), 2)
        if level + 1 < len(self.wavelets):
            # The deeper result joins band 0, of which each pixel in a cell gets half.
            y = y + F.interpolate(self._filter(bands[:, ::4], level + 1) / 2, scale_factor=2.0)
        return y[:, :, :h, :w]
