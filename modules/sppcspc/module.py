"""SPPCSPC and SPPFCSPC.

Paper: YOLOv7: Trainable bag-of-freebies sets new state-of-the-art for real-time object detectors, CVPR 2023,
https://arxiv.org/abs/2207.02696
Departure: the authors pool side by side at 5, 9 and 13. Here one pool of 5 is applied three times, which gives the same
values faster.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


class SPPCSPC(nn.Module):
    """A deep branch with pools at three sizes in its middle, joined to a plain one."""

    def __init__(self, c1: int, c2: int, k: int = 5, e: float = 0.5) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0:
            raise ValueError(f"SPPCSPC needs a positive, odd k, not {k}.")
        if not e > 0:
            raise ValueError(f"SPPCSPC needs a positive e, not {e}.")
        c = max(int(2 * c2 * e), 1)
        # None is called cv1 or cv2: ultralytics would fill it by that name from a pretrained SPPF.
        self.before = nn.Sequential(Conv(c1, c), Conv(c, c, 3), Conv(c, c))
        self.pool = nn.MaxPool2d(k, 1, k // 2)
        self.after = nn.Sequential(Conv(4 * c, c), Conv(c, c, 3))
        self.bypass = Conv(c1, c)
        self.out = Conv(2 * c, c2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        maps = [self.before(x)]
        maps.extend(self.pool(maps[-1]) for _ in range(3))
        y: torch.Tensor = self.out(torch.cat((self.after(torch.cat(maps, 1)), self.bypass(x)), 1))
        return y


class SPPFCSPC(SPPCSPC):
    """The community's name for SPPCSPC with chained pools. The two are one function."""
