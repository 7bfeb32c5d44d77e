"""Bring a map of the network's input back onto the image."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch.nn import functional


class Window(NamedTuple):
    """The part of the network's input that holds the image. The rest is padding. Each edge is from 0 to 1."""

    left: float
    top: float
    right: float
    bottom: float


def window_of(white: torch.Tensor) -> Window:
    """Find the window in the input that was made from a white image. So each release's own rounding is kept."""
    height, width = white.shape[-2:]
    inside = white[0, 0] > 0.9 * white[0, 0].max()  # the padding is grey
    rows, columns = (inside.any(across).nonzero().flatten().tolist() for across in (1, 0))
    return Window(columns[0] / width, rows[0] / height, (columns[-1] + 1) / width, (rows[-1] + 1) / height)


def onto_image(heat: torch.Tensor, window: Window, height: int, width: int) -> torch.Tensor:
    """Read a map at the centre of each pixel of the image. One step does it, since a window may end inside a cell."""
    xs = _centres(window.left, window.right, width).expand(height, width)
    ys = _centres(window.top, window.bottom, height)[:, None].expand(height, width)
    grid = 2 * torch.stack([xs, ys], dim=-1) - 1
    return functional.grid_sample(heat[None, None], grid[None], padding_mode="border", align_corners=False)[0, 0]


def _centres(start: float, end: float, count: int) -> torch.Tensor:
    return start + (end - start) * (torch.arange(count) + 0.5) / count
