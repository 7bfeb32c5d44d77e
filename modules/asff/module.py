"""Adaptively Spatial Feature Fusion.

Paper: Learning Spatial Fusion for Single-Shot Object Detection, 2019, https://arxiv.org/abs/1911.09516
Departures: this is the community's form for YOLOv5, made of Convs. It takes the real widths and upsamples to the real
size, so every scale and odd maps work.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


def _adapter(c1: int, c2: int, finer_by: int) -> nn.Module:
    """Return the layers that give another level this one's width, and its size too if that level is finer."""
    if finer_by == 0:
        return nn.Identity()
    if finer_by == 2:
        return nn.Sequential(nn.MaxPool2d(3, 2, 1), Conv(c1, c2, 3, 2))
    layer: nn.Module = Conv(c1, c2, 3, 2) if finer_by == 1 else Conv(c1, c2)
    return layer


class ASFF(nn.Module):
    """Blend [P3, P4, P5] pixel by pixel, at the size and width of one of them. Level 0 is P5, and level 2 is P3."""

    def __init__(self, widths: Sequence[int], level: int = 0, gate_width: int = 16) -> None:
        super().__init__()
        if len(widths) != 3:
            raise ValueError(f"ASFF needs exactly three inputs (P3, P4, P5), not {len(widths)}.")
        if level not in (0, 1, 2):
            raise ValueError(f"ASFF needs the level 0 (P5), 1 (P4) or 2 (P3), not {level}.")
        if gate_width < 1:
            raise ValueError(f"ASFF needs a gate_width of 1 or more, not {gate_width}.")
        self.level = level
        c = widths[2 - level]
        self.adapters = nn.ModuleList(_adapter(widths[2 - i], c, i - level) for i in range(3))
        self.gates = nn.ModuleList(Conv(c, gate_width) for _ in range(3))
        self.select = Conv(3 * gate_width, 3)
        self.out = Conv(c, c, 3)

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        maps = [adapter(each) for adapter, each in zip(self.adapters, reversed(x))]
        for coarser in range(self.level):
            maps[coarser] = F.interpolate(maps[coarser], maps[self.level].shape[2:])
        shares = self.select(torch.cat([gate(each) for gate, each in zip(self.gates, maps)], 1)).softmax(1)
        y: torch.Tensor = self.out(maps[0] * shares[:, :1] + maps[1] * shares[:, 1:2] + maps[2] * shares[:, 2:])
        return y
