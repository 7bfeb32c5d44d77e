"""Triplet Attention.

Paper: Rotate to Attend: Convolutional Triplet Attention Module, WACV 2021, https://arxiv.org/abs/2010.03045
Departure: it takes the width first and ignores it. The authors' class would read a width as no_spatial and drop a gate.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


def _max(x: torch.Tensor, axis: int) -> torch.Tensor:
    # amax is ten times faster, but its backward pass is slower and older torch cannot export it.
    return x.max(axis)[0] if x.requires_grad or torch.onnx.is_in_onnx_export() else x.amax(axis)


def _collapse(x: torch.Tensor, axis: int) -> torch.Tensor:
    return torch.stack((_max(x, axis), x.mean(axis)), 1)


class TripletAttention(nn.Module):
    """Average three gates, one for each pair of axes. `c1` is accepted and unused."""

    def __init__(self, c1: int, no_spatial: bool = False) -> None:
        super().__init__()
        self.cw = Conv(2, 1, 7, act=nn.Sigmoid())
        self.hc = Conv(2, 1, 7, act=nn.Sigmoid())
        self.hw = None if no_spatial else Conv(2, 1, 7, act=nn.Sigmoid())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for gate in (self.cw, self.hc, self.hw):
            if self.training and gate is not None and hasattr(gate, "bn"):  # fuse() removes the norms
                gate.bn.momentum = 0.01  # set here, since ultralytics overwrites what __init__ sets
        # Only the small planes are rotated, and x is multiplied once.
        cw: torch.Tensor = self.cw(_collapse(x, 2)).transpose(1, 2)
        hc: torch.Tensor = self.hc(_collapse(x, 3).transpose(2, 3)).permute(0, 3, 2, 1).contiguous()
        if self.hw is None:
            return x * (cw / 2 + hc / 2)
        hw: torch.Tensor = self.hw(_collapse(x, 1))
        return x * (cw / 3 + hc / 3 + hw / 3)
