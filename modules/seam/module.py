"""Separated and Enhancement Attention Module.

Paper: YOLO-FaceV2: A Scale and Occlusion Aware Face Detector, 2022, https://arxiv.org/abs/2208.02019
Departure: the gate's hidden layer keeps 1 channel or more.
"""

from __future__ import annotations

import torch
from torch import nn


class _Mixer(nn.Module):
    """Mix neighbouring pixels, and then channels. Each norm follows an activation, so it cannot be fused."""

    def __init__(self, c: int) -> None:
        super().__init__()
        self.pixels = nn.Sequential(nn.Conv2d(c, c, 3, padding=1, groups=c), nn.GELU(), nn.BatchNorm2d(c))
        self.channels = nn.Sequential(nn.Conv2d(c, c, 1), nn.GELU(), nn.BatchNorm2d(c))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.channels(x + self.pixels(x))
        return y


class SEAM(nn.Module):
    """Amplify each channel by a factor between 1 and e."""

    def __init__(self, c1: int, depth: int = 1, reduction: int = 16) -> None:
        super().__init__()
        if min(depth, reduction) < 1:
            raise ValueError(f"SEAM needs a depth and a reduction of 1 or more, not {depth} and {reduction}.")
        hidden = max(c1 // reduction, 1)
        self.mixers = nn.Sequential(*(_Mixer(c1) for _ in range(depth)))
        self.fc = nn.Sequential(
            nn.Conv2d(c1, hidden, 1, bias=False), nn.ReLU(), nn.Conv2d(hidden, c1, 1, bias=False), nn.Sigmoid()
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gate: torch.Tensor = self.fc(self.mixers(x).mean((2, 3), keepdim=True))
        return x * gate.exp()
