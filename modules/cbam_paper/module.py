"""Convolutional Block Attention Module.

Paper: CBAM: Convolutional Block Attention Module, ECCV 2018, https://arxiv.org/abs/1807.06521
Departure: the hidden width is kept at 1 or more.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


def _max(x: torch.Tensor, axis: int) -> torch.Tensor:
    # amax is ten times faster, but its backward pass is slower and older torch cannot export it.
    return x.max(axis)[0] if x.requires_grad or torch.onnx.is_in_onnx_export() else x.amax(axis)


class CBAMPaper(nn.Module):
    """Gate the channels, then the positions, each by their mean and their maximum."""

    def __init__(self, c1: int, reduction: int = 16, no_spatial: bool = False) -> None:
        super().__init__()
        if reduction < 1:
            raise ValueError(f"CBAMPaper needs a reduction of 1 or more, not {reduction}.")
        hidden = max(c1 // reduction, 1)
        self.mlp = nn.Sequential(nn.Linear(c1, hidden), nn.ReLU(), nn.Linear(hidden, c1))
        self.spatial = None if no_spatial else Conv(2, 1, 7, act=nn.Sigmoid())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pooled = torch.stack((x.mean((2, 3)), _max(x.flatten(2), 2)), 1)
        y: torch.Tensor = x * self.mlp(pooled).sum(1).sigmoid()[:, :, None, None]
        if self.spatial is not None:
            if self.training and hasattr(self.spatial, "bn"):  # fuse() removes the norm
                self.spatial.bn.momentum = 0.01  # set here, since ultralytics overwrites what __init__ sets
            y = y * self.spatial(torch.stack((_max(y, 1), y.mean(1)), 1))
        return y
