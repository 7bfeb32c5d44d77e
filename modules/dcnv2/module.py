"""Deformable Convolution v2.

Paper: Deformable ConvNets v2: More Deformable, Better Results, CVPR 2019, https://arxiv.org/abs/1811.11168
Departures: as in YOLO tutorials, a batch norm and Conv's activation (SiLU) follow it. It samples in fp32.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv

from .._shared.initial_weights import _InitialWeights, set_to_zero
from .._shared.precision import without_autocast
from .._shared.sampling import positions, read, tap_pattern
from .._shared.situation import is_traced


class _NoOffsets(_InitialWeights):
    def reset_parameters(self) -> None:
        offset, conv = self.layers
        set_to_zero(offset.weight, offset.bias, conv.bias)


class _TapConv(nn.Conv2d):
    """A k×k convolution whose taps have been read already. As a Conv2d, it counts in ultralytics' GFLOPs."""

    starts_from = "Conv2d"

    def forward(self, taps: torch.Tensor) -> torch.Tensor:
        """Take (batch, channels, taps·h, w): the map of each tap lies below that of the one before."""
        kernel = self.weight.reshape(self.out_channels, -1, 1, 1)
        return F.conv2d(taps.reshape(taps.shape[0], kernel.shape[1], -1, taps.shape[3]), kernel, self.bias)


class DCNv2(nn.Module):
    """A convolution whose taps move by learned offsets, each weighted by a learned mask."""

    starts_from = "Conv"  # for `yoloinject weights`
    repeatable_on_cuda = True  # for `yoloinject check`, which sees only what runs on the CPU

    def __init__(self, c1: int, c2: int, k: int = 3, s: int = 1) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0 or s < 1:
            raise ValueError(f"DCNv2 needs a positive, odd k and a positive s, not {k} and {s}.")
        self.k, self.s = k, s
        self.offset = nn.Conv2d(c1, 3 * k * k, k, s, k // 2)
        # Named as in Conv, so that a pretrained Conv's weights load.
        self.conv = _TapConv(c1, c2, k, s, k // 2)
        self.bn = nn.BatchNorm2d(c2)
        self.act = Conv.default_act
        self.initial_weights = _NoOffsets(self.offset, self.conv)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        offsets, mask = torch.split(self.offset(x).float(), [2 * self.k**2, self.k**2], 1)
        # torchvision's operator saves memory in training. But it is slow on a CPU, it is not deterministic, and neither
        # the exporters nor ultralytics' count of GFLOPs know it.
        by_operator = x.is_cuda and self.training and not (torch.are_deterministic_algorithms_enabled() or is_traced(x))
        convolve = self._by_operator if by_operator else self._by_sampling
        y: torch.Tensor = self.act(self.bn(convolve(x, offsets, mask.sigmoid())))
        return y

    def _by_sampling(self, x: torch.Tensor, offsets: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        b, _, h, w = offsets.shape
        k = self.k
        down, across = offsets.reshape(b, -1, 2, h, w).unbind(2)
        rows, columns = (each - k // 2 for each in tap_pattern(k * k, k, x))
        taps = read(x, *positions(down + rows, across + columns, self.s), "zeros").reshape(b, -1, k * k, h, w)
        # The taps are k² times the size of the input, so a prediction makes no second copy of them.
        masked = taps * mask.unsqueeze(1) if torch.is_grad_enabled() or is_traced(x) else taps.mul_(mask.unsqueeze(1))
        y: torch.Tensor = self.conv(masked.flatten(2, 3).to(x.dtype))
        return y

    def _by_operator(self, x: torch.Tensor, offsets: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        from torchvision.ops import deform_conv2d  # here, since it takes seconds to import

        weight, bias = (each.float() for each in self.conv.parameters())
        with without_autocast(x):
            y: torch.Tensor = deform_conv2d(x.float(), offsets, weight, bias, self.s, self.k // 2, mask=mask)
        return y.to(x.dtype)
