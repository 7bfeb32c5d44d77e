"""Partial convolution and FasterBlock.

Paper: Run, Don't Walk: Chasing Higher FLOPS for Faster Neural Networks, CVPR 2023, https://arxiv.org/abs/2303.03667
Departures: as in YOLO tutorials, the activation is Conv's (SiLU), where the authors have ReLU or GELU. At least one
channel is convolved.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class PConv(nn.Module):
    """Convolve the first 1/n_div of the channels, and pass the rest through."""

    def __init__(self, c1: int, n_div: int = 4) -> None:
        super().__init__()
        if n_div < 1:
            raise ValueError(f"PConv needs an n_div of 1 or more, not {n_div}.")
        c = max(c1 // n_div, 1)
        self.sizes = [c, c1 - c]
        self.conv = nn.Conv2d(c, c, 3, padding=1, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.sizes[1] == 0:  # NCNN cannot split off an empty part
            whole: torch.Tensor = self.conv(x)
            return whole
        convolved, untouched = torch.split(x, self.sizes, 1)
        return torch.cat((self.conv(convolved), untouched), 1)


class FasterBlock(nn.Module):
    """A partial convolution and a per-pixel MLP, added to the input."""

    def __init__(self, c1: int, c2: int, n_div: int = 4, mlp_ratio: float = 2.0, drop_path: float = 0.1) -> None:
        super().__init__()
        if not mlp_ratio > 0:
            raise ValueError(f"FasterBlock needs a positive mlp_ratio, not {mlp_ratio}.")
        if not 0 <= drop_path < 1:
            raise ValueError(f"FasterBlock needs 0 <= drop_path < 1, not {drop_path}.")
        hidden = max(int(c2 * mlp_ratio), 1)
        self.adjust = nn.Identity() if c1 == c2 else Conv(c1, c2)
        self.pconv = PConv(c2, n_div)
        self.mlp = nn.Sequential(Conv(c2, hidden), nn.Conv2d(hidden, c2, 1, bias=False))
        self.drop_path = drop_path

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.adjust(x)
        branch: torch.Tensor = self.mlp(self.pconv(y))
        if self.training and self.drop_path:
            branch = branch * F.dropout(torch.ones_like(branch[:, :1, :1, :1]), self.drop_path)
        return y + branch
