"""The block of the Reparameterised Generalised Feature Pyramid Network.

Paper: DAMO-YOLO: A Report on Real-Time Object Detection Design, 2022, https://arxiv.org/abs/2211.15444
Departures: the neck uses the base model's block unless CSPStage is asked for, and CSPStage has Conv's activation.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv, RepConv


class CSPStage(nn.Module):
    """A cross-stage block of n residual steps, each a RepConv and a Conv. The result of every step goes on."""

    def __init__(self, c1: int, c2: int, n: int = 1) -> None:
        super().__init__()
        plain, hidden = c2 // 2, c2 - c2 // 2
        self.cv1 = Conv(c1, plain)
        self.cv2 = Conv(c1, hidden)
        self.m = nn.ModuleList(nn.Sequential(RepConv(hidden, hidden), Conv(hidden, hidden, 3)) for _ in range(n))
        self.cv3 = Conv(plain + n * hidden, c2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        maps, deep = [self.cv1(x)], self.cv2(x)
        for step in self.m:
            deep = deep + step(deep)
            maps.append(deep)
        y: torch.Tensor = self.cv3(torch.cat(maps, 1))
        return y
