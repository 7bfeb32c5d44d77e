"""Reading a feature map between its pixels.

Positions count pixels from the centre of the top left one. They are fp32, since half precision cannot tell
neighbouring positions apart on a large map.
"""

from __future__ import annotations

import functools

import torch
import torch.nn.functional as F

from .situation import is_traced, must_repeat


def indices(count: int, axis: int, like: torch.Tensor) -> torch.Tensor:
    """Return 0, 1, 2 and so on, along one of a feature map's four axes."""
    shape = [-1 if each == axis else 1 for each in range(4)]
    return torch.arange(count, dtype=torch.float32, device=like.device).reshape(shape)


def tap_pattern(count: int, side: int, like: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return tap // side and tap % side for each tap, along the channel axis."""
    taps = indices(count, 1, like)
    quotients = ((taps + 0.5) / side).floor()
    return quotients, taps - side * quotients


def positions(down: torch.Tensor, across: torch.Tensor, stride: int = 1) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the rows and columns that lie at these distances from each output pixel's place in the input."""
    h, w = down.shape[2:]
    return down + stride * indices(h, 2, down), across + stride * indices(w, 3, across)


def read(x: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor, outside: str, groups: int = 1) -> torch.Tensor:
    """Read x bilinearly, in fp32. What lies `outside` the map is "zeros", or the nearest point of its "border".

    Each group of channels has its own taps: the positions are (batch, groups·taps, h, w), and the result is
    (batch, channels·taps, h, w).
    """
    b, _, h, w = rows.shape
    # grid_sample's backward pass is not deterministic on CUDA.
    reader = _read_by_index if must_repeat(rows) or must_repeat(x) else _read_by_grid
    taps = reader(x.float(), rows.reshape(b, groups, -1, w), columns.reshape(b, groups, -1, w), outside, groups)
    return taps.reshape(b, -1, h, w)


def _read_by_grid(
    x: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor, outside: str, groups: int
) -> torch.Tensor:
    b, c, h, w = x.shape
    grid = torch.stack(((columns + 0.5) * (2 / w) - 1, (rows + 0.5) * (2 / h) - 1), 4)
    sample = functools.partial(F.grid_sample, padding_mode=outside, align_corners=False)
    if is_traced(x):  # NCNN has no batch axis to fold the groups into
        return torch.cat([sample(group, at) for group, at in zip(x.chunk(groups, 1), grid.unbind(1))], 1)
    return sample(x.reshape(b * groups, -1, h, w), grid.flatten(0, 1)).reshape(b, c, *rows.shape[2:])


def _read_by_index(
    x: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor, outside: str, groups: int
) -> torch.Tensor:
    """Read each position as a weighted sum of four rows from a table of pixels."""
    b, c, h, w = x.shape
    table = x.reshape(b * groups, -1, h * w).transpose(1, 2).reshape(b * groups * h * w, -1)
    starts = torch.arange(b * groups, device=x.device).reshape(b, groups, 1, 1, 1, 1) * (h * w)
    near_rows, row_shares = _neighbours(rows, h, outside)
    near_columns, column_shares = _neighbours(columns, w, outside)
    corners = starts + near_rows.unsqueeze(5) * w + near_columns.unsqueeze(4)
    shares = row_shares.unsqueeze(5) * column_shares.unsqueeze(4)
    y = F.embedding_bag(corners.reshape(-1, 4), table, mode="sum", per_sample_weights=shares.reshape(-1, 4))
    return y.reshape(b * groups, -1, c // groups).transpose(1, 2).reshape(b, c, *rows.shape[2:])


def _neighbours(at: torch.Tensor, size: int, outside: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Return, on a new last axis, the two pixels that each position lies between, and their shares."""
    if outside == "border":
        at = at.clamp(0, size - 1)
    before = at.detach().floor()
    pixels = torch.stack((before, before + 1), -1).long()
    shares = torch.stack((before + 1 - at, at - before), -1)
    inside = pixels.clamp(0, size - 1)  # a NaN position must stay in the map too
    return inside, shares * (inside == pixels) if outside == "zeros" else shares
