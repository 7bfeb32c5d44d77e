"""Wavelet convolution.

Paper: Wavelet Convolutions for Large Receptive Fields, ECCV 2024, https://arxiv.org/abs/2407.05848
Departure: only the Haar wavelet is offered. It is plain arithmetic, so the trainer has no stored filters to unfreeze.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn


def _haar(cells: torch.Tensor) -> torch.Tensor:
    """Turn the four pixels of each cell, on the last axis but one, into its bands, or back: it is its own inverse."""
    return (cells.new_tensor([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]) / 2) @ cells


def _to_bands(x: torch.Tensor) -> torch.Tensor:
    """Return the four Haar bands at half the size, as whole blocks of channels."""
    b, c, h, w = x.shape
    if not isinstance(h, int) or h % 2 or w % 2:  # a trace, whose sizes are tensors, must suit odd maps too
        x = F.pad(x, [0, w % 2, 0, h % 2])
    h, w = (h + 1) // 2, (w + 1) // 2
    # NCNN takes five axes at most, so the two columns of a cell share the axis of the channels.
    cells = x.permute(0, 2, 3, 1).reshape(b, h, 2, w, 2 * c).transpose(2, 3).reshape(b, h * w, 4, c)
    return _haar(cells).reshape(b, h, w, 4 * c).permute(0, 3, 1, 2)


def _from_bands(bands: torch.Tensor) -> torch.Tensor:
    b, _, h, w = bands.shape
    cells = _haar(bands.permute(0, 2, 3, 1).reshape(b, h * w, 4, -1))
    return cells.reshape(b, h, w, 2, -1).transpose(2, 3).reshape(b, 2 * h, 2 * w, -1).permute(0, 3, 1, 2)


class ScaledConv(nn.Module):
    """A depthwise convolution of one or more bands, with a learned scale for each channel."""

    total_ops: int  # exists only while thop counts ultralytics' GFLOPs

    def __init__(self, c: int, bands: int, k: int, bias: bool, scale: float) -> None:
        super().__init__()
        self.bands = bands
        self.conv = nn.Conv2d(bands * c, bands * c, k, padding=k // 2, groups=bands * c, bias=bias)
        self.scale = nn.Parameter(torch.full((bands * c,), scale))

    @property
    def weight(self) -> nn.Parameter:
        """Early 8.0 releases train only what is called `weight` or `bias`."""
        return self.scale

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        conv = self.conv
        # Scaling the kernel, not the output, saves a pass over the map and keeps one map fewer for training.
        weight = conv.weight * self.scale[:, None, None, None]
        bias = None if conv.bias is None else conv.bias * self.scale
        # The weights keep the authors' order, channel by channel, while x comes band by band.
        weight = weight.reshape(-1, self.bands, *conv.kernel_size).transpose(0, 1).reshape(-1, 1, *conv.kernel_size)
        if hasattr(self, "total_ops"):  # thop cannot see F.conv2d
            self.total_ops += x.numel() * weight[0].numel()
        return F.conv2d(x, weight, bias, 1, conv.padding, 1, conv.groups)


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
        self.base = ScaledConv(c1, 1, k, bias, 1.0)
        self.wavelets = nn.ModuleList(ScaledConv(c1, 4, k, False, 0.1) for _ in range(levels))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous(memory_format=torch.channels_last)  # the transform then moves whole runs of channels
        y: torch.Tensor = self.base(x) + self._filter(x, 0)
        # Windows of one pixel pick y[:, :, ::stride, ::stride]. NCNN has no slices with a step.
        return y if self.stride == 1 else F.avg_pool2d(y, 1, self.stride)

    def _filter(self, x: torch.Tensor, level: int) -> torch.Tensor:
        """Filter the bands of x at this level and all deeper ones, and return to the size of x."""
        _, c, h, w = x.shape
        bands = _to_bands(x)
        y = _from_bands(self.wavelets[level](bands))
        if level + 1 < len(self.wavelets):
            # The deeper result joins band 0, of which each pixel in a cell gets half.
            y = y + F.interpolate(self._filter(bands[:, :c], level + 1) / 2, scale_factor=2.0)
        return y[:, :, :h, :w]
