"""DySample.

Paper: Learning to Upsample by Learning to Sample, ICCV 2023, https://arxiv.org/abs/2308.15085
Departures: it samples in fp32. It uses gcd(width, groups) groups.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import nn


class DySample(nn.Module):
    """Upsample by sampling the input at learned offsets. It starts out close to bilinear upsampling."""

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
        nn.init.normal_(self.offset.weight, std=0.001)
        self.offset.bias = nn.Parameter(torch.zeros(outputs))
        self.scope = nn.Conv2d(inputs, outputs, 1, bias=False) if dyscope else None
        if self.scope is not None:
            nn.init.zeros_(self.scope.weight)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, c, h, w = x.shape
        s = self.scale
        # Half precision cannot tell neighbouring positions apart on a large map.
        across, down = self._offsets(x).float().chunk(2, 1)
        columns, rows = ((torch.arange(s * n, dtype=torch.float32, device=x.device) + 0.5) / s for n in (w, h))
        grid = torch.stack(((across + columns) * 2 / w - 1, (down + rows[:, None]) * 2 / h - 1), 4).flatten(0, 1)
        groups = x.float().reshape(b * self.groups, -1, h, w)
        y = F.grid_sample(groups, grid, padding_mode="border", align_corners=False)
        return y.reshape(b, c, s * h, s * w).to(x.dtype)

    def _offsets(self, x: torch.Tensor) -> torch.Tensor:
        """Return each output pixel's offsets, in input pixels: every group's horizontal one, then the vertical."""
        if self.style == "pl":
            x = F.pixel_shuffle(x, self.scale)
        offsets: torch.Tensor = self.offset(x) * (0.25 if self.scope is None else 0.5 * self.scope(x).sigmoid())
        return F.pixel_shuffle(offsets, self.scale) if self.style == "lp" else offsets
