"""Asymptotic Feature Pyramid Network.

Paper: AFPN: Asymptotic Feature Pyramid Network for Object Detection, 2023, https://arxiv.org/abs/2306.15988
Departures: with four levels too it is the authors' form for YOLOv5, and it has PyTorch's usual initial weights.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


class AFPNFuse(nn.Module):
    """Blend n maps of one shape, under weights that are predicted for each pixel."""

    def __init__(self, c: int, n: int = 2) -> None:
        super().__init__()
        self.gates = nn.ModuleList(Conv(c, 8) for _ in range(n))
        self.select = nn.Conv2d(8 * n, n, 1)
        self.conv = Conv(c, c, 3)

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        if len(x) != len(self.gates):
            raise ValueError(f"AFPNFuse was built for {len(self.gates)} inputs and got {len(x)}.")
        shares = self.select(torch.cat([gate(each) for gate, each in zip(self.gates, x)], 1)).softmax(1)
        blend = x[0] * shares[:, :1]
        for i in range(1, len(x)):
            blend = blend + x[i] * shares[:, i : i + 1]
        y: torch.Tensor = self.conv(blend)
        return y


def _biased_conv(c: int, act: bool) -> Conv:
    """Return a 3×3 Conv with a bias, as the authors have it. Being a Conv, it is still folded by `fuse()`."""
    conv = Conv(c, c, 3, act=act)
    conv.conv = nn.Conv2d(c, c, 3, padding=1)
    return conv


class AFPNBlock(nn.Module):
    """n residual steps of two 3×3 convolutions each."""

    def __init__(self, c1: int, n: int = 3) -> None:
        super().__init__()
        if n < 1:
            raise ValueError(f"AFPNBlock needs an n of 1 or more, not {n}.")
        self.m = nn.ModuleList(nn.Sequential(_biased_conv(c1, True), _biased_conv(c1, False)) for _ in range(n))
        self.act = nn.SiLU()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for step in self.m:
            x = self.act(x + step(x))
        return x
