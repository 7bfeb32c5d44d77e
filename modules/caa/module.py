"""Context Anchor Attention.

Paper: Poly Kernel Inception Network for Remote Sensing Detection, CVPR 2024, https://arxiv.org/abs/2403.06258
Departures: as in YOLO tutorials, it returns the gated input, where the authors' class returns the gate. Its 1×1 layers
have batch norm and SiLU, which the authors' network turns off.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class CAA(nn.Module):
    """Gate every value by a wide context, gathered along a row and then a column of the blurred map."""

    def __init__(self, c1: int, h_kernel_size: int = 11, v_kernel_size: int = 11) -> None:
        super().__init__()
        for name, k in (("h_kernel_size", h_kernel_size), ("v_kernel_size", v_kernel_size)):
            if k < 1 or k % 2 == 0:
                raise ValueError(f"CAA needs a positive, odd {name}, not {k}.")
        self.conv1 = Conv(c1, c1, act=nn.SiLU())
        self.h_conv = nn.Conv2d(c1, c1, (1, h_kernel_size), padding=(0, h_kernel_size // 2), groups=c1)
        self.v_conv = nn.Conv2d(c1, c1, (v_kernel_size, 1), padding=(v_kernel_size // 2, 0), groups=c1)
        self.conv2 = Conv(c1, c1, act=nn.SiLU())
        for layer in (self.conv1, self.conv2):
            layer.bn.eps, layer.bn.momentum = 1e-3, 0.03

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        c = self.h_conv.in_channels
        blurred = F.conv2d(x, x.new_full((c, 1, 7, 7), 1 / 49), padding=3, groups=c)  # far faster than avg_pool2d
        gate: torch.Tensor = self.conv2(self.v_conv(self.h_conv(self.conv1(blurred)))).sigmoid()
        return x * gate
