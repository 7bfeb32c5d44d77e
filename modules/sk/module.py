"""Selective Kernel.

Paper: Selective Kernel Networks, CVPR 2019, https://arxiv.org/abs/1903.06586
Departures: it uses gcd(width, groups) groups, so any width works. A training batch of one is normalised with the
running statistics.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class _InitialWeights(nn.Module):
    """Set the paper's initial weights. As the last child, it sets them again after ultralytics resets the others."""

    def __init__(self, branches: tuple[Conv, Conv], selector: tuple[nn.Conv2d, nn.Conv2d]) -> None:
        super().__init__()
        self.layers = (branches, selector)  # a tuple does not register them a second time
        self.reset_parameters()

    def reset_parameters(self) -> None:
        branches, selector = self.layers
        for branch in branches:
            nn.init.kaiming_normal_(branch.conv.weight, nonlinearity="relu")
        for layer in selector:
            nn.init.normal_(layer.weight, std=0.01)


class SK(nn.Module):
    """Choose, channel by channel, between a plain and a dilated 3×3 convolution."""

    def __init__(self, c1: int, groups: int = 32, reduction: int = 16, L: int = 32) -> None:
        super().__init__()
        if min(groups, reduction, L) < 1:
            raise ValueError(f"SK needs groups, reduction and L of 1 or more, not {groups}, {reduction} and {L}.")
        hidden = max(c1 // reduction, L)
        self.near = Conv(c1, c1, 3, g=math.gcd(c1, groups), act=nn.ReLU())
        self.far = Conv(c1, c1, 3, g=math.gcd(c1, groups), d=2, act=nn.ReLU())
        self.squeeze = nn.Conv2d(c1, hidden, 1, bias=False)
        self.bn = nn.BatchNorm2d(hidden)
        self.select = nn.Conv2d(hidden, 2 * c1, 1, bias=False)
        self.initial_weights = _InitialWeights((self.near, self.far), (self.squeeze, self.select))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        near, far = self.near(x), self.far(x)
        z = self.squeeze(near.mean((2, 3), keepdim=True) + far.mean((2, 3), keepdim=True))
        if self.training and z.shape[0] == 1:  # one value per channel has no statistics of its own
            bn = self.bn
            z = F.batch_norm(z, bn.running_mean, bn.running_var, bn.weight, bn.bias, eps=bn.eps)
        else:
            z = self.bn(z)
        near_score, far_score = self.select(z.relu()).chunk(2, 1)
        share = (near_score - far_score).sigmoid()  # a softmax over two
        y: torch.Tensor = near * share + far * (1 - share)
        return y
