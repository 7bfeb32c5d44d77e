"""Shuffle Attention.

Paper: SA-Net: Shuffle Attention for Deep Convolutional Neural Networks, ICASSP 2021, https://arxiv.org/abs/2102.00240
Departures: 8 groups by default, as in YOLO tutorials, where the authors have 64. A width that 2·G does not divide gets
the largest G that fits.
"""

from __future__ import annotations

import torch
from torch import nn


class _WeightAndBias(nn.Module):
    """Give two parameters a second name. Early 8.0 releases train only what is called `weight` or `bias`."""

    def __init__(self, weight: nn.Parameter, bias: nn.Parameter) -> None:
        super().__init__()
        vars(self).update(weight=weight, bias=bias)  # this does not register them a second time


class ShuffleAttention(nn.Module):
    """Gate half of each group by channel and half by position, then shuffle. `reduction` is accepted and unused."""

    def __init__(self, c1: int, reduction: int = 16, G: int = 8) -> None:
        super().__init__()
        if c1 % 2:
            raise ValueError(f"ShuffleAttention needs an even width, not {c1}.")
        if G < 1:
            raise ValueError(f"ShuffleAttention needs a G of 1 or more, not {G}.")
        self.G = max(groups for groups in range(1, min(G, c1) + 1) if c1 % (2 * groups) == 0)
        d = c1 // (2 * self.G)
        self.gn = nn.GroupNorm(d, d)
        self.cweight = nn.Parameter(torch.zeros(1, d, 1, 1))
        self.cbias = nn.Parameter(torch.ones(1, d, 1, 1))
        self.sweight = nn.Parameter(torch.zeros(1, d, 1, 1))
        self.sbias = nn.Parameter(torch.ones(1, d, 1, 1))
        self.channel_gate = _WeightAndBias(self.cweight, self.cbias)
        self.spatial_gate = _WeightAndBias(self.sweight, self.sbias)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, c, h, w = x.shape
        d = self.gn.num_channels
        # It is quickest to treat each group as an image, but NCNN has no batch axis.
        groups = 1 if isinstance(h, int) else self.G  # a trace, whose sizes are tensors, keeps them side by side
        first, second = x.reshape(-1, groups, 2 * d, h * w).chunk(2, 2)
        by_channel = self.cweight.transpose(1, 2) * first.mean(3, keepdim=True) + self.cbias.transpose(1, 2)
        # by_position = sweight * gn(second) + sbias. Two affine maps in a row are one, which saves two passes.
        scale = self.sweight.flatten() * self.gn.weight
        shift = self.sweight.flatten() * self.gn.bias + self.sbias.flatten()
        if groups > 1:
            scale, shift = scale.repeat(groups), shift.repeat(groups)
        by_position = torch.group_norm(second.flatten(1, 2), groups * d, scale, shift, self.gn.eps)
        y = torch.cat((first * by_channel.sigmoid(), second * by_position.sigmoid().reshape(second.shape)), 2)
        return y.reshape(b, 2, -1, h * w).transpose(1, 2).reshape(b, c, h, w)
