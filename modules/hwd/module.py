"""Haar wavelet downsampling.

Paper: Haar Wavelet Downsampling: A Simple but Effective Downsampling Module for Semantic Segmentation, Pattern
Recognition 2023, https://doi.org/10.1016/j.patcog.2023.109819
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


def _even_and_odd(x: torch.Tensor, axis: int) -> tuple[torch.Tensor, ...]:
    """Return the slices 0::2 and 1::2 of an axis. NCNN has no slices with a step."""
    sizes = list(x.shape)
    return x.reshape(*sizes[:axis], -1, 2, *sizes[axis + 1 :]).unbind(axis + 1)


class HWD(nn.Module):
    """Halve the map by taking its four Haar bands, then mix them with a 1×1 convolution."""

    def __init__(self, c1: int, c2: int) -> None:
        super().__init__()
        self.conv = Conv(4 * c1, c2, act=nn.ReLU())
        self.conv.conv = nn.Conv2d(4 * c1, c2, 1)  # with a bias, which Conv lacks

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h, w = x.shape[2:]
        if not isinstance(h, int) or h % 2 or w % 2:  # a trace, whose sizes are tensors, must suit odd maps too
            x = F.pad(x, [0, w % 2, 0, h % 2])
        top, bottom = _even_and_odd(x, 2)
        pairs = _even_and_odd(top + bottom, 3), _even_and_odd(top - bottom, 3)
        sums = [left + right for left, right in pairs]
        differences = [left - right for left, right in pairs]
        y: torch.Tensor = self.conv(torch.cat(sums + differences, 1).div_(2))
        return y
