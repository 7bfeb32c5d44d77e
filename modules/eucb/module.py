"""Efficient Up-Convolution Block.

Paper: EMCAD: Efficient Multi-scale Convolutional Attention Decoding for Medical Image Segmentation, CVPR 2024,
https://arxiv.org/abs/2405.06880
Departures: it keeps the number of channels. It omits the authors' channel shuffle, which changes nothing.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv

from .._shared.initial_weights import _InitialWeights, set_to_zero


class _SmallWeights(_InitialWeights):
    def reset_parameters(self) -> None:
        for layer in self.layers:
            nn.init.normal_(layer.weight, std=0.02)
            set_to_zero(layer.bias)


class EUCB(nn.Module):
    """Upsample by repeating pixels, then apply a depthwise and a 1×1 convolution."""

    def __init__(self, c1: int, k: int = 3, scale: int = 2) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0 or scale < 1:
            raise ValueError(f"EUCB needs a positive, odd k and a positive scale, not {k} and {scale}.")
        self.scale = scale
        self.depthwise = Conv(c1, c1, k, g=c1, act=nn.ReLU())
        self.pointwise = nn.Conv2d(c1, c1, 1)
        self.initial_weights = _SmallWeights(self.depthwise.conv, self.pointwise)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.pointwise(self.depthwise(F.interpolate(x, scale_factor=float(self.scale))))
        return y
