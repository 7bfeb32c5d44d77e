"""Context Guided block.

Paper: CGNet: A Light-weight Context Guided Network for Semantic Segmentation, IEEE TIP 2021,
https://arxiv.org/abs/1811.08201
Departure: the gate keeps at least one hidden channel.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


def _norm(c1: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(c1, eps=1e-3, momentum=0.03)  # the paper's eps, which is also the one that ultralytics sets


def _conv(c1: int, c2: int, k: int, s: int) -> Conv:
    conv = Conv(c1, c2, k, s, act=nn.PReLU(c2))
    conv.bn = _norm(c2)
    return conv


class _Context(nn.Module):
    """Put each pixel's near and far surroundings side by side, which doubles the channels."""

    def __init__(self, c1: int, dilation: int) -> None:
        super().__init__()
        if dilation < 1:
            raise ValueError(f"A context guided block needs a dilation of 1 or more, not {dilation}.")
        self.near = nn.Conv2d(c1, c1, 3, padding=1, groups=c1, bias=False)
        self.far = nn.Conv2d(c1, c1, 3, padding=dilation, dilation=dilation, groups=c1, bias=False)
        self.bn = _norm(2 * c1)
        self.act = nn.PReLU(2 * c1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.act(self.bn(torch.cat((self.near(x), self.far(x)), 1)))
        return y


class _Gate(nn.Module):
    """Weight each channel by a gate computed from the whole map's mean."""

    def __init__(self, c1: int, reduction: int) -> None:
        super().__init__()
        if reduction < 1:
            raise ValueError(f"A context guided block needs a reduction of 1 or more, not {reduction}.")
        hidden = max(c1 // reduction, 1)
        self.fc = nn.Sequential(nn.Conv2d(c1, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, c1, 1), nn.Sigmoid())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gate: torch.Tensor = self.fc(x.mean((2, 3), keepdim=True))
        return x * gate


class ContextGuidedBlock(nn.Module):
    """Join local features with their surroundings, gate them by the global context, and add the input."""

    def __init__(self, c1: int, c2: int, shortcut: bool = True, dilation: int = 2, reduction: int = 16) -> None:
        super().__init__()
        if c2 % 2:
            raise ValueError(f"ContextGuidedBlock needs an even number of output channels, not {c2}.")
        self.reduce = _conv(c1, c2 // 2, 1, 1)
        self.context = _Context(c2 // 2, dilation)
        self.gate = _Gate(c2, reduction)
        self.add = shortcut and c1 == c2

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.gate(self.context(self.reduce(x)))
        return x + y if self.add else y


class ContextGuidedBlock_Down(nn.Module):
    """Halve the map, join local features with their surroundings, and gate them by the global context."""

    def __init__(self, c1: int, c2: int, dilation: int = 2, reduction: int = 16) -> None:
        super().__init__()
        self.down = _conv(c1, c2, 3, 2)
        self.context = _Context(c2, dilation)
        self.reduce = nn.Conv2d(2 * c2, c2, 1, bias=False)
        self.gate = _Gate(c2, reduction)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.gate(self.reduce(self.context(self.down(x))))
        return y
