"""DySample.

Paper: Learning to Upsample by Learning to Sample, ICCV 2023, https://arxiv.org/abs/2308.15085
Departures: it samples in fp32. It uses gcd(width, groups) groups.
"""

from __future__ import annotations

import functools
import math
from typing import cast

import torch
import torch.nn.functional as F
from torch import nn


def _sample(x: torch.Tensor, across: torch.Tensor, down: torch.Tensor, groups: int) -> torch.Tensor:
    """Read each group of channels bilinearly at its own positions, given in pixels from the map's top left corner."""
    b, c, h, w = x.shape
    grid = torch.stack((across * (2 / w) - 1, down * (2 / h) - 1), 4)
    read = functools.partial(F.grid_sample, padding_mode="border", align_corners=False)
    if not isinstance(b, int):  # a trace, whose sizes are tensors: NCNN has no batch axis to fold the groups into
        return torch.cat([read(group, at) for group, at in zip(x.chunk(groups, 1), grid.unbind(1))], 1)
    return read(x.reshape(b * groups, -1, h, w), grid.flatten(0, 1)).reshape(b, c, *across.shape[2:])


def _sample_by_index(x: torch.Tensor, across: torch.Tensor, down: torch.Tensor, groups: int) -> torch.Tensor:
    """Do what _sample does, as a weighted sum of four rows from a table of pixels."""
    b, c, h, w = x.shape
    table = x.reshape(b * groups, -1, h * w).transpose(1, 2).reshape(b * groups * h * w, -1)
    starts = torch.arange(b * groups, device=x.device).reshape(b, groups, 1, 1, 1, 1) * (h * w)
    (rows, row_shares), (columns, column_shares) = _neighbours(down, h), _neighbours(across, w)
    corners = starts + rows.unsqueeze(5) * w + columns.unsqueeze(4)
    shares = row_shares.unsqueeze(5) * column_shares.unsqueeze(4)
    y = F.embedding_bag(corners.reshape(-1, 4), table, mode="sum", per_sample_weights=shares.reshape(-1, 4))
    return y.reshape(b * groups, -1, c // groups).transpose(1, 2).reshape(b, c, *across.shape[2:])


def _neighbours(positions: torch.Tensor, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Return, on a new last axis, the two pixels that each position lies between, and their shares."""
    inside = (positions - 0.5).clamp(0, size - 1)
    before = inside.detach().floor()
    pixels = torch.stack((before, before + 1), -1).long().clamp(0, size - 1)  # a NaN position must stay in the map too
    return pixels, torch.stack((before + 1 - inside, inside - before), -1)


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
        # Half precision cannot tell neighbouring positions apart on a large map.
        across, down = self._offsets(x).float().chunk(2, 1)
        columns, rows = ((torch.arange(s * n, dtype=torch.float32, device=x.device) + 0.5) / s for n in (w, h))
        across, down = across + columns.reshape(1, 1, 1, -1), down + rows.reshape(1, 1, -1, 1)
        # grid_sample's backward pass is not deterministic on CUDA, and ultralytics asks for runs that repeat.
        repeatable = x.is_cuda and across.requires_grad and torch.are_deterministic_algorithms_enabled()
        sample = _sample_by_index if repeatable else _sample
        return sample(x.float(), across, down, self.groups).to(x.dtype)

    def _offsets(self, x: torch.Tensor) -> torch.Tensor:
        """Return each output pixel's offsets, in input pixels: every group's horizontal one, then the vertical."""
        if self.style == "pl":
            x = F.pixel_shuffle(x, self.scale)
        offsets: torch.Tensor = self.offset(x) * (0.25 if self.scope is None else 0.5 * self.scope(x).sigmoid())
        return F.pixel_shuffle(offsets, self.scale) if self.style == "lp" else offsets
