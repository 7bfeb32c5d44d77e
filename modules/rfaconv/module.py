"""Receptive-Field Attention convolution.

Paper: RFAConv: Innovating Spatial Attention and Standard Convolutional Operation, 2023,
https://arxiv.org/abs/2304.03198
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class RFAConv(nn.Module):
    """A convolution that weights the k×k taps of each receptive field by attention."""

    def __init__(self, c1: int, c2: int, k: int = 3, s: int = 1) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0 or s < 1:
            raise ValueError(f"RFAConv needs a positive, odd k and a positive s, not {k} and {s}.")
        self.k, self.s = k, s
        self.score = nn.Conv2d(c1, c1 * k * k, 1, groups=c1, bias=False)
        self.features = Conv(c1, c1 * k * k, k, s, g=c1, act=nn.ReLU())
        # The paper spreads the taps into k×k tiles and convolves at stride k. That equals a 1×1 convolution of them.
        self.mix = Conv(c1 * k * k, c2, act=nn.ReLU())
        self.mix.conv = nn.Conv2d(c1 * k * k, c2, 1)  # with a bias, which Conv lacks

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        c, k = self.score.in_channels, self.k
        # Faster forms of the paper's average pooling and grouped 1×1 convolution.
        pooled = F.conv2d(x, x.new_full((c, 1, k, k), 1 / k**2), None, self.s, k // 2, groups=c).contiguous()
        scores = pooled.unsqueeze(2) * self.score.weight.reshape(c, k * k, 1, 1)
        y: torch.Tensor = self.mix(self.features(x) * scores.softmax(2).flatten(1, 2))
        return y
