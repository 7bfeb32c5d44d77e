"""Efficient Channel Attention.

Paper: ECA-Net: Efficient Channel Attention for Deep Convolutional Neural Networks, CVPR 2020,
https://arxiv.org/abs/1910.03151
"""

from __future__ import annotations

import math

import torch
from torch import nn


class ECA(nn.Module):
    """Gate each channel by the means of its neighbours. A `kernel_size` of 0 is derived from the width."""

    def __init__(self, c1: int, kernel_size: int = 0, gamma: int = 2, b: int = 1) -> None:
        super().__init__()
        if gamma < 1 or b < 0:
            raise ValueError(f"ECA needs a gamma of 1 or more and a b of 0 or more, not {gamma} and {b}.")
        k = kernel_size or int((math.log2(c1) + b) / gamma) // 2 * 2 + 1
        if k < 1 or k % 2 == 0:
            raise ValueError(f"ECA needs a positive, odd kernel_size, not {k}.")
        self.conv = nn.Conv1d(1, 1, k, padding=k // 2, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gate: torch.Tensor = self.conv(x.mean((2, 3)).unsqueeze(1)).sigmoid()
        return x * gate.transpose(1, 2).unsqueeze(3)
