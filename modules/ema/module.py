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


def _repeated(tensor: torch.Tensor, times: int) -> torch.Tensor:
    return tensor if times == 1 else torch.cat([tensor] * times)


def _in_each_group(conv: nn.Conv2d, x: torch.Tensor, groups: int) -> torch.Tensor:
    """Apply one convolution to every group of channels, without padding."""
    return F.conv2d(x, _repeated(conv.weight, groups), _repeated(cast(torch.Tensor, conv.bias), groups), groups=groups)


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
        # For each group u:  p = gn(u * sigmoid(conv1x1(row means)) * sigmoid(conv1x1(column means))),  q = conv3x3(u),
        # and the output is u * sigmoid(softmax(mean of p) @ q + softmax(mean of q) @ p).
        b, c, h, w = x.shape
        gn, conv, g = self.gn, self.conv3x3, self.gn.num_channels
        x = x.contiguous()
        # It is quickest to treat each group as an image, but NCNN has no batch axis.
        groups = 1 if isinstance(h, int) else self.groups  # a trace, whose sizes are tensors, keeps them side by side
        u = x.reshape(-1, groups * g, h, w)
        rows = _in_each_group(self.conv1x1, u.mean(3, keepdim=True), groups).sigmoid()
        columns = _in_each_group(self.conv1x1, u.mean(2, keepdim=True), groups).sigmoid()
        scale, shift = _repeated(gn.weight, groups), _repeated(gn.bias, groups)
        p = torch.group_norm(u * rows * columns, groups * g, scale, shift, gn.eps)
        # q is slow and never built. Its mean is conv3x3 of the mean under each tap.
        q_means = _in_each_group(conv, _tap_means(h, x) @ (u @ _tap_means(w, x).t()), groups)
        p_shares = q_means.reshape(-1, groups, g).softmax(2).reshape(-1, groups * g, 1, 1)
        # The mean of p is the norm's shift, so the shares of q are constants that fold into one depthwise kernel.
        q_shares = gn.bias.softmax(0)
        kernel = _repeated((q_shares @ conv.weight.flatten(1)).reshape(g, 1, 3, 3), self.groups)
        q_terms = F.conv2d(x, kernel, padding=1, groups=self.groups * g).reshape(u.shape)
        terms = (p * p_shares).add_(q_terms).reshape(-1, groups, g, h * w)
        score = terms.sum(2, keepdim=True) + (q_shares * cast(torch.Tensor, conv.bias)).sum()
        return (u.reshape(terms.shape) * score.sigmoid()).reshape(b, c, h, w)
