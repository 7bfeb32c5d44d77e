"""Deformable Convolution v3.

Paper: InternImage: Exploring Large-Scale Vision Foundation Models with Deformable Convolutions, CVPR 2023,
https://arxiv.org/abs/2211.05778
Departures: as in YOLO tutorials, a batch norm and Conv's activation (SiLU) follow it, and a 1×1 Conv comes first if the
number of channels changes. It takes a stride, which the authors' class does not. It has one group by default, where the
authors have 4, and uses gcd(channels, g) groups. It samples in fp32.
"""

from __future__ import annotations

import torch
from torch import nn

from .._shared.channel_norm import _ChannelNorm
from .._shared.grouped_deformable import _GroupedDeformable, _XavierThenZeros


class DCNv3(_GroupedDeformable):
    """A deformable convolution in which each group of channels takes a weighted mean of its own moving taps."""

    def __init__(self, c1: int, c2: int, k: int = 3, s: int = 1, g: int = 1) -> None:
        super().__init__(c1, c2, k, s, g)
        self.context = nn.Sequential(nn.Conv2d(c2, c2, k, s, k // 2, groups=c2), _ChannelNorm(c2, 1e-6), nn.GELU())
        self.offset = nn.Conv2d(c2, self.groups * 2 * k * k, 1)
        self.mask = nn.Conv2d(c2, self.groups * k * k, 1)
        self.initial_weights = _XavierThenZeros(self.value, self.out.conv, self.offset, self.mask)

    def predict(self, u: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        context = self.context(u)
        scores = self.mask(context).reshape(u.shape[0], self.groups, self.k**2, -1)
        return self.offset(context), scores.softmax(2)
