"""Deformable Attention.

Paper: Vision Transformer with Deformable Attention, CVPR 2022, https://arxiv.org/abs/2201.00520
Departures: as in YOLO tutorials, every pixel has a key, and the position term is a depthwise convolution. So it takes a
map of any size. It uses gcd(channels, n_heads) heads and gcd(channels, n_groups) groups. It samples and attends in
fp32.
"""

from __future__ import annotations

import math

import torch
from torch import nn

from .._shared.attending import attend_over_map
from .._shared.channel_norm import _ChannelNorm
from .._shared.sampling import positions, read
from .._shared.situation import is_traced


class DAttention(nn.Module):
    """Self-attention whose keys and values are read at learned offsets."""

    repeatable_on_cuda = True  # for `yoloinject check`, which sees only what runs on the CPU

    def __init__(self, c1: int, n_heads: int = 8, n_groups: int = 4, offset_range_factor: float = 4.0) -> None:
        super().__init__()
        if min(n_heads, n_groups) < 1:
            raise ValueError(f"DAttention needs n_heads and n_groups of 1 or more, not {n_heads} and {n_groups}.")
        if not offset_range_factor > 0:
            raise ValueError(f"DAttention needs a positive offset_range_factor, not {offset_range_factor}.")
        self.heads, self.groups = math.gcd(c1, n_heads), math.gcd(c1, n_groups)
        self.reach = offset_range_factor / 2
        c = c1 // self.groups
        self.offset = nn.Sequential(
            nn.Conv2d(c, c, 3, padding=1, groups=c), _ChannelNorm(c), nn.GELU(), nn.Conv2d(c, 2, 1, bias=False)
        )
        self.query = nn.Conv2d(c1, c1, 1)
        self.key = nn.Conv2d(c1, c1, 1)
        self.value = nn.Conv2d(c1, c1, 1)
        self.position = nn.Conv2d(c1, c1, 3, padding=1, groups=c1)
        self.out = nn.Conv2d(c1, c1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, _, h, w = x.shape
        q = self.query(x)
        distances = self._offsets(q).float().tanh() * self.reach + 0.5
        down, across = distances.reshape(b, self.groups, 2, h, w).unbind(2)
        moved = read(x, *positions(down, across), "zeros", self.groups).to(x.dtype)
        scale = math.sqrt(self.heads / self.query.out_channels)
        attended = attend_over_map(q, self.key(moved), self.value(moved), self.heads, scale)
        y: torch.Tensor = self.out(attended + self.position(q))
        return y

    def _offsets(self, q: torch.Tensor) -> torch.Tensor:
        """Send every group of channels through the same layers."""
        b, _, h, w = q.shape
        if is_traced(q):  # NCNN has no batch axis to fold the groups into
            return torch.cat([self.offset(group) for group in q.chunk(self.groups, 1)], 1)
        offsets: torch.Tensor = self.offset(q.reshape(b * self.groups, -1, h, w))
        return offsets.reshape(b, -1, h, w)
