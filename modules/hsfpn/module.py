"""High-level Screening-feature Fusion Pyramid.

Paper: Accurate Leukocyte Detection Based on Deformable-DETR and Multi-Level Feature Fusion for Aiding Diagnosis of
Blood Diseases, 2024, https://arxiv.org/abs/2401.00926
Departures: the base model's block closes each level, in place of a 3×3 convolution with GroupNorm and ReLU.
"""

from __future__ import annotations

import torch
from torch import nn

from .._shared.initial_weights import _InitialWeights


class _Xavier(_InitialWeights):
    def reset_parameters(self) -> None:
        for layer in self.layers:
            nn.init.xavier_uniform_(layer.weight)


class _ChannelGate(nn.Module):
    """Give each channel a weight from 0 to 1, from the means and the maxima of all channels."""

    def __init__(self, c: int) -> None:
        super().__init__()
        hidden = max(c // 4, 1)
        self.squeeze = nn.Conv2d(c, hidden, 1, bias=False)
        self.expand = nn.Conv2d(hidden, c, 1, bias=False)
        self.initial = _Xavier(self.squeeze, self.expand)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        means = x.mean((2, 3), keepdim=True)
        maxima = x.max(2, keepdim=True)[0].max(3, keepdim=True)[0]
        # `expand` is linear, so one call serves both.
        gate: torch.Tensor = self.expand(self.squeeze(means).relu() + self.squeeze(maxima).relu()).sigmoid()
        return gate


class HSSelect(nn.Module):
    """Weigh the channels of a backbone's map, and bring them to the neck's number."""

    def __init__(self, c1: int, c2: int) -> None:
        super().__init__()
        self.gate = _ChannelGate(c1)
        self.conv = nn.Conv2d(c1, c2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.conv(x * self.gate(x))
        return y


class HSFuse(nn.Module):
    """Add a high-level map to those channels of a low-level one that it selects. Both have one shape."""

    def __init__(self, c: int) -> None:
        super().__init__()
        self.gate = _ChannelGate(c)

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        high, low = x
        y: torch.Tensor = low * self.gate(high) + high
        return y
