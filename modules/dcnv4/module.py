"""Deformable Convolution v4.

Paper: Efficient Deformable ConvNets: Rethinking Dynamic and Sparse Operator for Vision Applications, CVPR 2024,
https://arxiv.org/abs/2401.06197
Departures: as in YOLO tutorials, a batch norm and Conv's activation (SiLU) follow it, and a 1×1 Conv comes first if the
number of channels changes. It takes a stride, which the authors' class does not. It has one group by default, where the
authors have 4, and uses gcd(channels, g) groups. It samples in fp32.
"""

from __future__ import annotations

import math

import torch
from torch import nn

from .._shared.grouped_deformable import _GroupedDeformable, _XavierThenZeros


class DCNv4(_GroupedDeformable):
    """A deformable convolution in which each group of channels takes a freely weighted sum of its own moving taps."""

    def __init__(self, c1: int, c2: int, k: int = 3, s: int = 1, g: int = 1) -> None:
        super().__init__(c1, c2, k, s, g)
        # The authors' CUDA kernel wants a multiple of 8 channels, and ignores the last few.
        self.offset_mask = nn.Conv2d(c2, math.ceil(self.groups * 3 * k * k / 8) * 8, 1, s)
        self.initial_weights = _XavierThenZeros(self.value, self.out.conv, self.offset_mask)

    def predict(self, u: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        taps = self.k**2
        predicted = self.offset_mask(u)[:, : self.groups * 3 * taps]
        b, _, h, w = predicted.shape
        offsets, weights = torch.split(predicted.reshape(b, self.groups, 3 * taps, h * w), [2 * taps, taps], 2)
        return offsets.reshape(b, -1, h, w), weights
