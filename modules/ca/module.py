"""Coordinate Attention.

Paper: Coordinate Attention for Efficient Mobile Network Design, CVPR 2021, https://arxiv.org/abs/2103.02907
Departure: it takes no output width, which the authors' class has second and which must equal the input's.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


def _profiles(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return each channel's row means and column means."""
    if x.is_contiguous(memory_format=torch.channels_last):  # reducing in memory order is ten times faster
        pixels = x.permute(0, 2, 3, 1)
        return pixels.mean(2).transpose(1, 2), pixels.mean(1).transpose(1, 2)
    return x.mean(3), x.mean(2)


class CoordAtt(nn.Module):
    """Gate each channel by row and by column."""

    def __init__(self, c1: int, reduction: int = 32) -> None:
        super().__init__()
        if reduction < 1:
            raise ValueError(f"CoordAtt needs a reduction of 1 or more, not {reduction}.")
        hidden = max(c1 // reduction, 8)
        self.squeeze = Conv(c1, hidden, act=nn.Hardswish())
        self.squeeze.conv = nn.Conv2d(c1, hidden, 1)  # with a bias, which Conv lacks
        self.conv_h = nn.Conv2d(hidden, c1, 1)
        self.conv_w = nn.Conv2d(hidden, c1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h = x.shape[2]
        profiles = self.squeeze(torch.cat(_profiles(x), 2).unsqueeze(3))
        rows: torch.Tensor = self.conv_h(profiles[:, :, :h]).sigmoid()
        columns: torch.Tensor = self.conv_w(profiles[:, :, h:]).sigmoid()
        return x * rows * columns.transpose(2, 3)
