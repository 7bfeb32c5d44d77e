"""Dynamic Head.

Paper: Dynamic Head: Unifying Object Detection Heads with Attentions, CVPR 2021, https://arxiv.org/abs/2106.08322
Departures: the coarser level is resized before its convolution, so that the offsets have its size. It samples in fp32,
with torch's own operators. Its norms have gcd(channels, 16) groups.
"""

from __future__ import annotations

import math
from typing import cast

import torch
import torch.nn.functional as F
from torch import nn

from .._shared.initial_weights import _InitialWeights, set_to_zero
from .._shared.sampling import indices, positions, read, tap_pattern
from .._shared.situation import must_repeat

TAPS = 9  # of a 3x3 kernel


def _resized(x: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """Resize bilinearly, with the corners aligned."""
    b, _, h, w = like.shape
    if not must_repeat(x):  # interpolate's backward pass is not deterministic on CUDA
        return F.interpolate(x, (h, w), mode="bilinear", align_corners=True)
    rows = indices(h, 2, x) * ((x.shape[2] - 1) / max(h - 1, 1))
    columns = indices(w, 3, x) * ((x.shape[3] - 1) / max(w - 1, 1))
    return read(x, rows.expand(b, 1, h, w), columns.expand(b, 1, h, w), "border").to(x.dtype)


class _DeformableConv(nn.Module):
    """A 3x3 convolution whose taps are moved and weighted at each pixel, and then a group norm."""

    def __init__(self, c: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.conv = nn.Conv2d(TAPS * c, c, 1)  # over the taps, which lie side by side as in a 3x3 kernel's weights
        self.norm = nn.GroupNorm(math.gcd(c, 16), c)

    def forward(self, x: torch.Tensor, down: torch.Tensor, across: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """`down` and `across` say how far each tap is from its kernel's centre, in pixels of x."""
        b, _, h, w = mask.shape
        taps = read(x, *positions(down, across, self.stride), "zeros").to(mask.dtype)
        masked = taps.reshape(b, -1, TAPS * h, w) * mask.reshape(b, 1, -1, w)
        y: torch.Tensor = self.norm(self.conv(masked.reshape(b, self.conv.in_channels, h, w)))
        return y


class _StartAtZero(_InitialWeights):
    def reset_parameters(self) -> None:
        set_to_zero(self.layers[0].weight, self.layers[0].bias)


class DyHead(nn.Module):
    """Blend each level with its two neighbours, by attention to scale, to position and to task.

    It takes a list of maps with the same channels, finest first, and gives such a list. All levels share its weights.
    """

    repeatable_on_cuda = True  # for `yoloinject check`, which sees only what runs on the CPU

    def __init__(self, c1: int) -> None:
        super().__init__()
        self.offsets = nn.Conv2d(c1, 3 * TAPS, 3, padding=1)
        self.initial_weights = _StartAtZero(self.offsets)
        self.same, self.finer, self.coarser = _DeformableConv(c1, 1), _DeformableConv(c1, 2), _DeformableConv(c1, 1)
        self.scale_gate = nn.Sequential(nn.Conv2d(c1, 1, 1), nn.ReLU(), nn.Hardsigmoid())
        hidden = max(c1 // 4, 1)
        self.task_gate = nn.Sequential(
            nn.Conv2d(c1, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, 4 * c1, 1), nn.Hardsigmoid()
        )

    def forward(self, x: list[torch.Tensor]) -> list[torch.Tensor]:
        return [self._activate(self._blend(x, level)) for level in range(len(x))]

    def _blend(self, x: list[torch.Tensor], level: int) -> torch.Tensor:
        taps = self._taps(x[level])
        maps = [self.same(x[level], *taps)]
        if level > 0:
            maps.append(self.finer(x[level - 1], *taps))
        if level + 1 < len(x):
            maps.append(self.coarser(_resized(x[level + 1], like=x[level]), *taps))
        first, *others = (each * self.scale_gate(each.mean((2, 3), keepdim=True)) for each in maps)
        return cast(torch.Tensor, sum(others, first) / len(maps))

    def _taps(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return how far down and across each tap lies from its kernel's centre, and its mask."""
        predicted = self.offsets(x)
        offsets, mask = predicted[:, : 2 * TAPS].float(), predicted[:, 2 * TAPS :].sigmoid()
        rows, columns = tap_pattern(TAPS, 3, x)
        return offsets[:, 0::2] + (rows - 1), offsets[:, 1::2] + (columns - 1), mask

    def _activate(self, y: torch.Tensor) -> torch.Tensor:
        """The larger of two straight lines, whose slopes and heights depend on the map. It starts near ReLU."""
        p, q, r, s = (self.task_gate(y.mean((2, 3), keepdim=True)) - 0.5).chunk(4, 1)
        return cast(torch.Tensor, torch.max((1 + 2 * p) * y + q, 2 * r * y + s))
