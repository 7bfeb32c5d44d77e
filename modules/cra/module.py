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
from torch.utils.checkpoint import checkpoint
from ultralytics.nn.modules import Conv


class _InitialWeights(nn.Module):
    """Set the paper's initial weights. As the last child, it sets them again after ultralytics resets the others."""

    def __init__(self, linears: tuple[nn.Linear, ...], sr: nn.Conv2d) -> None:
        super().__init__()
        self.layers = (linears, sr)  # a tuple does not register them a second time
        self.reset_parameters()

    def reset_parameters(self) -> None:
        linears, sr = self.layers
        for linear in linears:
            nn.init.trunc_normal_(linear.weight, std=0.02)
        nn.init.normal_(sr.weight, std=math.sqrt(2 / sr.in_channels))
        for bias in (sr.bias, *(linear.bias for linear in linears)):
            if bias is not None:
                nn.init.zeros_(bias)


def _attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """Return softmax(q kᵀ) v, where q and k are columns of one channel."""
    return (q * k.transpose(2, 3)).softmax(3) @ v


def _attend_head_by_head(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """Attend without keeping the attention matrix: the backward pass computes each head's again."""
    heads = zip(torch.split(q, 1, 1), torch.split(k, 1, 1), torch.split(v, 1, 1))
    return torch.cat([checkpoint(_attend, *head, use_reentrant=False, preserve_rng_state=False) for head in heads], 1)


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
        self.initial_weights = _InitialWeights((self.q, self.k, self.v, self.proj), self.sr)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, c, h, w = x.shape
        x = x.contiguous(memory_format=torch.channels_last)  # the one copy that both branches keep for training
        context = F.gelu(self.norm(self.sr(self._pool(x)).flatten(2).transpose(1, 2)))
        q = self.q(x.flatten(2).transpose(1, 2))
        k = self.k(context).transpose(1, 2).unsqueeze(3) / math.sqrt(self.head_dim)
        v = self.v(context).reshape(b, -1, self.num_heads, self.head_dim).transpose(1, 2)
        # ONNX spells the attention matrix out in either form, and the plain one needs no recent opset.
        if torch.onnx.is_in_onnx_export() or not hasattr(F, "scaled_dot_product_attention"):
            heads = _attend(q.transpose(1, 2).unsqueeze(3), k, v)
        elif x.is_cuda and q.requires_grad and torch.are_deterministic_algorithms_enabled():
            # The fused kernels' backward pass is not deterministic on CUDA, and ultralytics asks for runs that repeat.
            heads = _attend_head_by_head(q.transpose(1, 2).unsqueeze(3), k, v)
        else:
            heads = self._fused_attention(q, k, v)
        y: torch.Tensor = self.proj(heads.transpose(1, 2).reshape(b, -1, c))
        return y.transpose(1, 2).reshape(b, c, h, w)

    def _pool(self, x: torch.Tensor) -> torch.Tensor:
        """Average whole windows, or all of a side that is shorter than one."""
        r = self.pool_ratio
        h, w = x[:, :, :r, :r].shape[2:]
        if isinstance(h, int):
            return F.avg_pool2d(x, (h, w))
        # In a trace the sizes are tensors, and a window cannot depend on them.
        return F.avg_pool2d(F.pad(x, [0, r - w, 0, r - h]), r) * (r * r / (h * w))

    def _fused_attention(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """Attend without storing the attention matrix. The fused kernels want q, k and v equally wide."""
        on_cpu = q.device.type == "cpu"
        step = 16 if on_cpu else 8  # the CPU kernel is faster at 16 than at 8, and CUDA's want a multiple of 8
        width = math.ceil(max(self.num_heads, self.head_dim) / step) * step
        # Every head sees all the queries, and its keys are zero outside the column of its own.
        b, positions, _ = q.shape  # NCNN cannot expand to a size of -1
        q = F.pad(q, [0, width - self.num_heads]).unsqueeze(1).expand(b, self.num_heads, positions, width)
        columns = torch.eye(self.num_heads, width, dtype=k.dtype, device=k.device).unsqueeze(1)
        k = k * math.sqrt(width) * columns  # the kernel divides by that root
        v = F.pad(v, [0, width - self.head_dim])
        return F.scaled_dot_product_attention(q if on_cpu else q.contiguous(), k, v)[..., : self.head_dim]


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
