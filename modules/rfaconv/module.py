"""Receptive-Field Attention convolution.

Paper: RFAConv: Innovating Spatial Attention and Standard Convolutional Operation, 2023,
https://arxiv.org/abs/2304.03198
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


class RFAConv(nn.Module):
    """A convolution that weights the k×k taps of each receptive field by attention."""

    def __init__(self, c1: int, c2: int, k: int = 3, s: int = 1) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0 or s < 1:
            raise ValueError(f"RFAConv needs a positive, odd k and a positive s, not {k} and {s}.")
        self.pool = nn.AvgPool2d(k, s, k // 2)
        self.score = nn.Conv2d(c1, c1 * k * k, 1, groups=c1, bias=False)
        self.features = Conv(c1, c1 * k * k, k, s, g=c1, act=nn.ReLU())
        # The paper spreads the taps into k×k tiles and convolves at stride k. That equals a 1×1 convolution of them.
        self.mix = Conv(c1 * k * k, c2, act=nn.ReLU())
        self.mix.conv = nn.Conv2d(c1 * k * k, c2, 1)  # with a bias, which Conv lacks

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pooled = self.pool(x)
        b, c, h, w = pooled.shape
        attention = (pooled.unsqueeze(2) * self.score.weight.reshape(c, -1, 1, 1)).softmax(2)
        y: torch.Tensor = self.mix(self.features(x) * attention.reshape(b, -1, h, w))
        return y
