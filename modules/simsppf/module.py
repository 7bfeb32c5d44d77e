"""Simplified SPPF.

Paper: YOLOv6: A Single-Stage Object Detection Framework for Industrial Applications, 2022,
https://arxiv.org/abs/2209.02976
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


class SimSPPF(nn.Module):
    """SPPF whose two Convs end in ReLU."""

    def __init__(self, c1: int, c2: int, k: int = 5) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0:
            raise ValueError(f"SimSPPF needs a positive, odd k, not {k}.")
        hidden = max(c1 // 2, 1)
        self.cv1 = Conv(c1, hidden, act=nn.ReLU())
        self.m = nn.MaxPool2d(k, 1, k // 2)
        self.cv2 = Conv(4 * hidden, c2, act=nn.ReLU())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        maps = [self.cv1(x)]
        maps.extend(self.m(maps[-1]) for _ in range(3))
        y: torch.Tensor = self.cv2(torch.cat(maps, 1))
        return y
