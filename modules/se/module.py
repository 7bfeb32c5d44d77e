"""Squeeze-and-Excitation.

Paper: Squeeze-and-Excitation Networks, CVPR 2018, https://arxiv.org/abs/1709.01507
Departure: the hidden width is kept at 1 or more.
"""

from __future__ import annotations

import torch
from torch import nn


class SE(nn.Module):
    """Weight each channel by a gate computed from its global mean."""

    def __init__(self, c1: int, reduction: int = 16) -> None:
        super().__init__()
        if reduction < 1:
            raise ValueError(f"SE needs a reduction of 1 or more, not {reduction}.")
        hidden = max(c1 // reduction, 1)
        self.fc = nn.Sequential(nn.Conv2d(c1, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, c1, 1), nn.Sigmoid())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gate: torch.Tensor = self.fc(x.mean((2, 3), keepdim=True))
        return x * gate
