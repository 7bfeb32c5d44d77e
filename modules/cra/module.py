"""Channel Reduction Attention.

Paper: MetaSeg: MetaFormer-based Global Contexts-aware Network for Efficient Semantic Segmentation, WACV 2024,
https://arxiv.org/abs/2408.07576
Departures: the pooling ratio defaults to 2, as in YOLO tutorials, and its window shrinks to fit a smaller map. A width
that `num_heads` does not divide gets the largest head count below it that does.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class ChannelReductionAttention(nn.Module):
    """Attention over a pooled map, with one query channel and one key channel per head."""

    def __init__(self, c1: int, num_heads: int = 8, pool_ratio: int = 2) -> None:
        super().__init__()
        if min(num_heads, pool_ratio) < 1:
            raise ValueError(f"CRA needs num_heads and pool_ratio of 1 or more, not {num_heads} and {pool_ratio}.")
        self.num_heads = max(heads for heads in range(1, min(num_heads, c1) + 1) if c1 % heads == 0)
        self.head_dim = c1 // self.num_heads
        self.pool_ratio = pool_ratio
        self.q = nn.Linear(c1, self.num_heads, bias=False)
        self.k = nn.Linear(c1, self.num_heads, bias=False)
        self.v = nn.Linear(c1, c1, bias=False)
        self.proj = nn.Linear(c1, c1)
        self.sr = nn.Conv2d(c1, c1, 1)
        self.norm = nn.LayerNorm(c1)
        for linear in (self.q, self.k, self.v, self.proj):
            nn.init.trunc_normal_(linear.weight, std=0.02)
        nn.init.normal_(self.sr.weight, std=math.sqrt(2 / c1))
        self.proj.bias = nn.Parameter(torch.zeros(c1))
        self.sr.bias = nn.Parameter(torch.zeros(c1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, c, h, w = x.shape
        context = F.gelu(self.norm(self.sr(self._pool(x)).flatten(2).transpose(1, 2)))
        q = self.q(x.flatten(2).transpose(1, 2)).transpose(1, 2).unsqueeze(3)
        k = self.k(context).transpose(1, 2).unsqueeze(3)
        v = self.v(context).reshape(b, -1, self.num_heads, self.head_dim).transpose(1, 2)
        y: torch.Tensor = self.proj(self._attend(q, k, v).transpose(1, 2).reshape(b, -1, c))
        return y.transpose(1, 2).reshape(b, c, h, w)

    def _pool(self, x: torch.Tensor) -> torch.Tensor:
        """Average whole windows, or all of a side that is shorter than one."""
        r = self.pool_ratio
        h, w = x[:, :, :r, :r].shape[2:]  # min(), in a form that an export does not freeze
        return F.avg_pool2d(F.pad(x, [0, r - w, 0, r - h]), r) * (r * r / (h * w))

    def _attend(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        # ONNX spells the attention matrix out in either form, and this one needs no recent opset.
        if torch.onnx.is_in_onnx_export() or not hasattr(F, "scaled_dot_product_attention"):
            return (q / math.sqrt(self.head_dim) * k.transpose(2, 3)).softmax(3) @ v
        # The fused kernels never store that matrix, but want q and k as wide as v. Zeros leave q·k as it is.
        padding = [0, self.head_dim - 1]
        return F.scaled_dot_product_attention(F.pad(q, padding), F.pad(k, padding), v)


class Bottleneck_CRA(nn.Module):
    """A bottleneck whose second convolution is Channel Reduction Attention."""

    def __init__(self, c1: int, c2: int, shortcut: bool = True, num_heads: int = 8, pool_ratio: int = 2) -> None:
        super().__init__()
        self.cv1 = Conv(c1, c2, 3)
        self.cv2 = ChannelReductionAttention(c2, num_heads, pool_ratio)
        self.add = shortcut and c1 == c2

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.cv2(self.cv1(x))
        return x + y if self.add else y
