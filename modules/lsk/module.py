"""Large Selective Kernel.

Paper: Large Selective Kernel Network for Remote Sensing Object Detection, ICCV 2023, https://arxiv.org/abs/2303.09030
Departure: this is the selection block alone, without the projections and shortcut that the authors' backbone puts round
it.
"""

from __future__ import annotations

import torch
from torch import nn


class LSKblock(nn.Module):
    """Choose, position by position, between a 5×5 and a 23×23 view, and multiply the input by the result."""

    def __init__(self, c1: int) -> None:
        super().__init__()
        hidden = max(c1 // 2, 1)
        self.near = nn.Conv2d(c1, c1, 5, padding=2, groups=c1)
        self.far = nn.Conv2d(c1, c1, 7, padding=9, dilation=3, groups=c1)
        self.reduce_near = nn.Conv2d(c1, hidden, 1)
        self.reduce_far = nn.Conv2d(c1, hidden, 1)
        self.select = nn.Conv2d(2, 2, 7, padding=3)
        self.expand = nn.Conv2d(hidden, c1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        local = self.near(x)
        near, far = self.reduce_near(local), self.reduce_far(self.far(local))
        both = torch.cat((near, far), 1)
        shares = self.select(torch.stack((both.mean(1), both.max(1)[0]), 1)).sigmoid()
        gate: torch.Tensor = self.expand(near * shares[:, :1] + far * shares[:, 1:])
        return x * gate
