"""Receptive Field Block.

Paper: Receptive Field Block Net for Accurate and Fast Object Detection, ECCV 2018, https://arxiv.org/abs/1711.07767
Departure: it takes no stride, and its narrowest layers have at least two channels.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


def _branch(channels: tuple[int, ...], dilation: int) -> nn.Sequential:
    """Step through the channels with a 1×1 Conv and then 3×3 ones, and end with a dilated, linear one."""
    steps = enumerate(zip(channels, channels[1:]))
    convolutions = (Conv(c1, c2, 3 if index else 1, act=nn.ReLU()) for index, (c1, c2) in steps)
    return nn.Sequential(*convolutions, Conv(channels[-1], channels[-1], 3, d=dilation, act=False))


class BasicRFB(nn.Module):
    """Add a small share of three dilated branches to a 1×1 convolution of the input."""

    def __init__(self, c1: int, c2: int, scale: float = 0.1) -> None:
        super().__init__()
        if not scale > 0:
            raise ValueError(f"BasicRFB needs a positive scale, not {scale}.")
        c = max(c1 // 8, 2)
        self.branches = nn.ModuleList(
            [_branch((c1, 2 * c), 1), _branch((c1, c, 2 * c), 2), _branch((c1, c, c // 2 * 3, 2 * c), 3)]
        )
        self.merge = Conv(6 * c, c2, act=False)
        self.shortcut = Conv(c1, c2, act=False)
        self.scale = scale

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        merged = self.merge(torch.cat([branch(x) for branch in self.branches], 1))
        return torch.relu(merged * self.scale + self.shortcut(x))
