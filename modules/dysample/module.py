"""DySample.

Paper: Learning to Upsample by Learning to Sample, ICCV 2023, https://arxiv.org/abs/2308.15085
Departures: it samples in fp32. It uses gcd(width, groups) groups.
"""

from __future__ import annotations

import math
from typing import cast

import torch
import torch.nn.functional as F
from torch import nn

from .._shared.sampling import indices, read


class _InitialWeights(nn.Module):
    """Set the paper's initial weights. As the last child, it sets them again after ultralytics resets the others."""

    def __init__(self, offset: nn.Conv2d, scope: nn.Conv2d | None) -> None:
        super().__init__()
        self.layers = (offset, scope)  # a tuple does not register them a second time
        self.reset_parameters()

    def reset_parameters(self) -> None:
        offset, scope = self.layers
        nn.init.normal_(offset.weight, std=0.001)
        nn.init.zeros_(cast(torch.Tensor, offset.bias))
        if scope is not None:
            nn.init.zeros_(scope.weight)


class DySample(nn.Module):
    """Upsample by sampling the input at learned offsets. It starts out close to bilinear upsampling."""

    repeatable_on_cuda = True  # for `yoloinject check`, which sees only what runs on the CPU

    def __init__(self, c1: int, scale: int = 2, style: str = "lp", groups: int = 4, dyscope: bool = False) -> None:
        super().__init__()
        if min(scale, groups) < 1:
            raise ValueError(f"DySample needs scale and groups of 1 or more, not {scale} and {groups}.")
        if style not in ("lp", "pl"):
            raise ValueError(f"DySample needs the style 'lp' or 'pl', not {style!r}.")
        if style == "pl" and c1 % scale**2:
            raise ValueError(f"DySample's style 'pl' needs a width that {scale**2} divides, not {c1}.")
        self.scale, self.style, self.groups = scale, style, math.gcd(c1, groups)
        inputs, outputs = (c1, 2 * self.groups * scale**2) if style == "lp" else (c1 // scale**2, 2 * self.groups)
        self.offset = nn.Conv2d(inputs, outputs, 1)
        self.scope = nn.Conv2d(inputs, outputs, 1, bias=False) if dyscope else None
        self.initial_weights = _InitialWeights(self.offset, self.scope)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h, w = x.shape[2:]
        s = self.scale
        across, down = self._offsets(x).float().chunk(2, 1)
        rows, columns = ((indices(s * n, axis, x) + 0.5) / s - 0.5 for axis, n in ((2, h), (3, w)))
        return read(x, down + rows, across + columns, "border", self.groups).to(x.dtype)

    def _offsets(self, x: torch.Tensor) -> torch.Tensor:
        """Return each output pixel's offsets, in input pixels: every group's horizontal one, then the vertical."""
        if self.style == "pl":
            x = F.pixel_shuffle(x, self.scale)
        offsets: torch.Tensor = self.offset(x) * (0.25 if self.scope is None else 0.5 * self.scope(x).sigmoid())
        return F.pixel_shuffle(offsets, self.scale) if self.style == "lp" else offsets
