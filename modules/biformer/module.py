"""Bi-level Routing Attention (BiFormer).

Paper: BiFormer: Vision Transformer with Bi-Level Routing Attention, CVPR 2023, https://arxiv.org/abs/2303.08810
Departures: as in YOLO tutorials, this is the attention layer alone, and it pads any map to a multiple of n_win. It uses
gcd(channels, num_heads) heads, and chooses at most all of the regions. It chooses the regions and attends in fp32.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import nn

from .._shared.attending import attend
from .._shared.precision import without_autocast
from .._shared.situation import is_traced


def _choice_matrix(affinity: torch.Tensor, regions: int, topk: int) -> torch.Tensor:
    """Return, for each region and each of its topk choices, a row of zeros with a one at the region chosen.

    NCNN has no topk and no booleans, so a candidate's rank is counted: how many others beat it, or tie and come first.
    """
    # By how much the candidate on the last axis leads that on the one before.
    lead = affinity.unsqueeze(2) - affinity.unsqueeze(3)
    wins, losses = lead.clamp(0, 1).ceil(), (-lead).clamp(0, 1).ceil()
    order = torch.arange(regions, dtype=torch.float32, device=affinity.device)
    comes_first = (order.reshape(1, 1, -1, 1) - order.reshape(1, 1, 1, -1)).clamp(0, 1)
    ranks = (wins + (1 - wins - losses) * comes_first).sum(3)
    return (1 - (ranks.unsqueeze(2) - order[:topk].reshape(1, 1, -1, 1)).abs()).relu().flatten(1, 2)


class BiLevelRoutingAttention(nn.Module):
    """Cut the map into regions. Each pixel attends only to the few regions that are most like its own."""

    def __init__(self, c1: int, num_heads: int = 8, n_win: int = 7, topk: int = 4) -> None:
        super().__init__()
        if min(num_heads, n_win, topk) < 1:
            given = f"{num_heads}, {n_win} and {topk}"
            raise ValueError(f"BiLevelRoutingAttention needs num_heads, n_win and topk of 1 or more, not {given}.")
        self.num_heads, self.n_win, self.topk = math.gcd(c1, num_heads), n_win, min(topk, n_win**2)
        self.qkv = nn.Conv2d(c1, 3 * c1, 1)
        self.local = nn.Conv2d(c1, c1, 3, padding=1, groups=c1)
        self.out = nn.Conv2d(c1, c1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, _, h, w = x.shape
        c, n = self.out.in_channels, self.n_win
        tall, wide = (h + n - 1) // n, (w + n - 1) // n  # a region's size
        # Even by nothing, so that an export with dynamic sizes pads too.
        qkv = self.qkv(F.pad(x, [0, n * wide - w, 0, n * tall - h]))
        # To (batch, regions, pixels, channels), never with more than the five axes that NCNN allows.
        regions = qkv.permute(0, 2, 3, 1).reshape(b, n, tall, n, -1).transpose(2, 3).reshape(b, n * n, -1, 3 * c)
        q, kv = torch.split(regions, [c, 2 * c], 3)
        k, v = self._routed(q, kv).chunk(2, 3)
        heads = attend(self._by_head(q), self._by_head(k), self._by_head(v), c**-0.5)
        attended = heads.reshape(b, n * n, self.num_heads, tall * wide, -1).transpose(2, 3)
        attended = attended.reshape(b, n, n, tall, -1).transpose(2, 3).reshape(b, n * tall, n * wide, c)
        y: torch.Tensor = self.out((attended.permute(0, 3, 1, 2) + self.local(qkv[:, 2 * c :]))[:, :, :h, :w])
        return y

    def _routed(self, q: torch.Tensor, kv: torch.Tensor) -> torch.Tensor:
        """Return, for each region, the keys and values of all pixels in the regions that it chooses."""
        b, c, regions = q.shape[0], self.out.in_channels, self.n_win**2
        with without_autocast(q):  # in half precision, near ties would fall either way
            affinity = q.detach().float().mean(2) @ kv[..., :c].detach().float().mean(2).transpose(1, 2)
        if is_traced(q):
            chosen = _choice_matrix(affinity, regions, self.topk).to(kv.dtype) @ kv.flatten(2)
        else:
            chosen = kv[torch.arange(b, device=q.device).reshape(b, 1, 1), affinity.topk(self.topk).indices]
        return chosen.reshape(b, regions, -1, 2 * c)

    def _by_head(self, regions: torch.Tensor) -> torch.Tensor:
        """Turn (batch, regions, pixels, channels) into (batch, regions·heads, pixels, a head's channels)."""
        b, count, pixels, _ = regions.shape
        return regions.reshape(b, count, pixels, self.num_heads, -1).transpose(2, 3).flatten(1, 2)
