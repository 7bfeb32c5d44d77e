"""GSConv and the slim neck.

Paper: Slim-neck by GSConv: a lightweight-design for real-time detector architectures, Journal of Real-Time Image
Processing 2024, https://arxiv.org/abs/2206.02424
Departures: this is the authors' YOLOv5 structure with Conv's activation (SiLU) in place of Mish. VoVGSCSP omits a
convolution that the original holds and never calls.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv


class GSConv(nn.Module):
    """Make half of the channels with a dense convolution and the rest with a depthwise one, then shuffle."""

    def __init__(self, c1: int, c2: int, k: int = 1, s: int = 1, g: int = 1, act: bool | nn.Module = True) -> None:
        super().__init__()
        if c2 < 2 or c2 % 2:
            raise ValueError(f"GSConv needs an even output width, not {c2}.")
        half = c2 // 2
        self.cv1 = Conv(c1, half, k, s, g=g, act=act)
        self.cv2 = Conv(half, half, 5, g=half, act=act)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        dense = self.cv1(x)
        y = torch.cat((dense, self.cv2(dense)), 1)
        b, _, h, w = y.shape
        # This is cat(y[:, 0::2], y[:, 1::2]). NCNN has no slices with a step, and OpenVINO fails on cat(unbind()).
        pairs = y.reshape(b, -1, 2, h, w)
        return torch.cat((pairs[:, :, 0], pairs[:, :, 1]), 1)


class GSBottleneck(nn.Module):
    """Two GSConvs beside a linear 1×1 shortcut."""

    def __init__(self, c1: int, c2: int, e: float = 0.5) -> None:
        super().__init__()
        hidden = int(c2 * e)
        if hidden < 2 or hidden % 2:
            raise ValueError(f"GSBottleneck needs an even hidden width, and c2={c2} with e={e} gives {hidden}.")
        self.cv1 = GSConv(c1, hidden, 1)
        self.cv2 = GSConv(hidden, c2, 3, act=False)
        self.shortcut = Conv(c1, c2, act=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.cv2(self.cv1(x)) + self.shortcut(x)
        return y


class VoVGSCSP(nn.Module):
    """A cross-stage block of n GSBottlenecks. `shortcut` and `g` are accepted and unused."""

    def __init__(self, c1: int, c2: int, n: int = 1, shortcut: bool = True, g: int = 1, e: float = 0.5) -> None:
        super().__init__()
        hidden = int(c2 * e)
        if hidden < 2 or hidden % 2:
            raise ValueError(f"VoVGSCSP needs an even hidden width, and c2={c2} with e={e} gives {hidden}.")
        self.cv1 = Conv(c1, hidden)
        self.cv2 = Conv(c1, hidden)
        self.m = nn.Sequential(*(GSBottleneck(hidden, hidden, e=1.0) for _ in range(n)))
        self.cv3 = Conv(2 * hidden, c2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.cv3(torch.cat((self.cv2(x), self.m(self.cv1(x))), 1))
        return y
