"""Efficient Multi-Scale Attention.

Paper: Efficient Multi-Scale Attention Module with Cross-Spatial Learning, ICASSP 2023, https://arxiv.org/abs/2305.13563
Departure: it uses gcd(width, factor) groups, so any width works.
"""

from __future__ import annotations

import math
from typing import cast

import torch
import torch.nn.functional as F
from torch import nn


def _tap_means(size: int, like: torch.Tensor) -> torch.Tensor:
    """Return the matrix that averages what each tap of a padded 3-tap kernel reads along one axis."""
    i = torch.arange(size, device=like.device)
    return torch.stack((i < size - 1, i < size, i > 0)).to(like.dtype) / size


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
        gn, conv, g = self.gn, self.conv3x3, self.gn.num_channels
        x = x.contiguous()
        u = x.reshape(-1, g, h, w)
        rows, columns = self.conv1x1(u.mean(3, keepdim=True)), self.conv1x1(u.mean(2, keepdim=True))
        p = torch.group_norm(u * rows.sigmoid() * columns.sigmoid(), g, gn.weight, gn.bias, gn.eps)
        # The other branch, q = conv(u), is slow and never built. Its mean is conv of the mean under each tap.
        p_shares = F.conv2d(_tap_means(h, x) @ (u @ _tap_means(w, x).t()), conv.weight, conv.bias).softmax(1)
        # The mean of p is the norm's shift, so the shares of q are constants that fold into one depthwise kernel.
        q_shares = gn.bias.softmax(0)
        kernel = (q_shares @ conv.weight.flatten(1)).reshape(g, 1, 3, 3).repeat(self.groups, 1, 1, 1)
        q_terms = F.conv2d(x, kernel, padding=1, groups=self.groups * g).reshape(-1, g, h, w)
        score = (p * p_shares).add_(q_terms).sum(1, keepdim=True) + (q_shares * cast(torch.Tensor, conv.bias)).sum()
        return (u * score.sigmoid()).reshape(b, c, h, w)
