"""Space-to-depth convolution.

Paper: No More Strided Convolutions or Pooling: A New CNN Building Block for Low-Resolution Images and Small Objects,
ECML PKDD 2022, https://arxiv.org/abs/2208.03641
Departures: this is the community's one-layer form: the rearrangement, then a Conv. The authors put the Conv first. An
odd map is padded with zeros at the bottom and right.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


def _even_and_odd(x: torch.Tensor, axis: int) -> tuple[torch.Tensor, ...]:
    """Return the slices 0::2 and 1::2 of an axis. NCNN has no slices with a step."""
    sizes = list(x.shape)
    return x.reshape(*sizes[:axis], -1, 2, *sizes[axis + 1 :]).unbind(axis + 1)


class SPDConv(nn.Module):
    """Halve the map by moving each 2×2 cell into the channels, then convolve at stride 1."""

    def __init__(self, c1: int, c2: int, k: int = 3) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0:
            raise ValueError(f"SPDConv needs a positive, odd k, not {k}.")
        self.conv = Conv(4 * c1, c2, k)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h, w = x.shape[2:]
        if not isinstance(h, int) or h % 2 or w % 2:  # a trace, whose sizes are tensors, must suit odd maps too
            x = F.pad(x, [0, w % 2, 0, h % 2])
        (top_left, top_right), (bottom_left, bottom_right) = (_even_and_odd(rows, 3) for rows in _even_and_odd(x, 2))
        # Whole blocks of channels, rows first: this is not the order of pixel_unshuffle.
        y: torch.Tensor = self.conv(torch.cat((top_left, bottom_left, top_right, bottom_right), 1))
        return y
