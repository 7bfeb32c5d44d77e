"""Channel Prior Convolutional Attention.

Paper: Channel prior convolutional attention for medical image segmentation, 2023, https://arxiv.org/abs/2306.05196
Departure: the gate keeps at least one hidden channel.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn


def _strips(c1: int, length: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(c1, c1, (1, length), padding=(0, length // 2), groups=c1),
        nn.Conv2d(c1, c1, (length, 1), padding=(length // 2, 0), groups=c1),
    )


class CPCA(nn.Module):
    """Gate the channels, then weight every value by depthwise strip convolutions of three lengths."""

    def __init__(self, c1: int, reduction: int = 4) -> None:
        super().__init__()
        if reduction < 1:
            raise ValueError(f"CPCA needs a reduction of 1 or more, not {reduction}.")
        hidden = max(c1 // reduction, 1)
        self.mix = nn.Conv2d(c1, c1, 1)  # one layer, used three times
        self.mlp = nn.Sequential(nn.Conv2d(c1, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, c1, 1), nn.Sigmoid())
        self.square = nn.Conv2d(c1, c1, 5, padding=2, groups=c1)
        self.strips = nn.ModuleList(_strips(c1, length) for length in (7, 11, 21))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training:  # the strips are faster in this layout, but their backward pass is slower
            x = x.contiguous(memory_format=torch.channels_last)
        u = F.gelu(self.mix(x))
        gated = u * (self.mlp(u.mean((2, 3), keepdim=True)) + self.mlp(u.amax((2, 3), keepdim=True)))
        near = self.square(gated)
        weights = self.mix(sum((strips(near) for strips in self.strips), near))
        y: torch.Tensor = self.mix(weights * gated)
        return y
