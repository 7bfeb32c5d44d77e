"""Pinwheel-shaped Convolution.

Paper: Pinwheel-shaped Convolution and Scale-based Dynamic Loss for Infrared Small Target Detection, AAAI 2025,
https://arxiv.org/abs/2412.16986
Departure: with a stride it rounds an odd size up, as a Conv does, where the authors' class rounds down.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class PinwheelConv(nn.Module):
    """Four one-sided strips around each pixel, like the sails of a pinwheel, joined by a 2×2 Conv."""

    def __init__(self, c1: int, c2: int, k: int = 3, s: int = 1) -> None:
        super().__init__()
        if min(k, s) < 1:
            raise ValueError(f"PinwheelConv needs k and s of 1 or more, not {k} and {s}.")
        if c2 % 4:
            raise ValueError(f"PinwheelConv needs a number of output channels that 4 divides, not {c2}.")
        self.k, self.s = k, s
        self.horizontal = Conv(c1, c2 // 4, (1, k), s, 0)
        self.vertical = Conv(c1, c2 // 4, (k, 1), s, 0)
        self.out = Conv(c2, c2, 2, 1, 0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        k, extra = self.k, self.s - 1  # the extra zeros round an odd size up, as a Conv does
        sails = (
            self.horizontal(F.pad(x, [k, extra, 1, extra])),
            self.horizontal(F.pad(x, [0, k + extra, 0, 1 + extra])),
            self.vertical(F.pad(x, [0, 1 + extra, k, extra])),
            self.vertical(F.pad(x, [1, extra, 0, k + extra])),
        )
        y: torch.Tensor = self.out(torch.cat(sails, 1))
        return y
