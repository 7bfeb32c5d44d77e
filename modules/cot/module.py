"""Contextual Transformer bottleneck.

Paper: Contextual Transformer Networks for Visual Recognition, 2021, https://arxiv.org/abs/2107.12292
Departure: this is the gated form that YOLO tutorials use. It is simpler than the paper's block: a sigmoid gate takes
the place of the dynamic local kernels.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


class CoTBN(nn.Module):
    """A bottleneck that adds gated values to the static context of a k×k convolution."""

    def __init__(
        self,
        c1: int,
        c2: int,
        shortcut: bool = True,
        k: tuple[int, int] = (3, 3),
        e: float = 0.5,
        reduction: int = 4,
        depthwise: bool = False,
    ) -> None:
        super().__init__()
        if reduction < 1:
            raise ValueError(f"CoTBN needs a reduction of 1 or more, not {reduction}.")
        c = int(c2 * e)
        if c < 1:
            raise ValueError(f"CoTBN has no hidden channels at c2={c2} and e={e}. Raise e.")
        hidden = max(c // reduction, 4)
        self.cv1 = Conv(c1, c, 1)
        self.conv_k = Conv(c, c, k[0], g=c if depthwise else 1)
        self.conv_v = Conv(c, c, 1)
        self.attn_conv1 = nn.Sequential(
            nn.Conv2d(2 * c, hidden, 1, bias=False), nn.ReLU(), nn.Conv2d(hidden, c, 1, bias=False)
        )
        self.cv2 = Conv(c, c2, k[1])
        self.add = shortcut and c1 == c2

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        reduced = self.cv1(x)
        context = self.conv_k(reduced)
        gate = self.attn_conv1(torch.cat((reduced, context), 1)).sigmoid()
        y: torch.Tensor = self.cv2(gate * self.conv_v(reduced) + context)
        return x + y if self.add else y
