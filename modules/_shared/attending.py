"""Self-attention."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F

from .precision import without_autocast
from .situation import is_traced, must_repeat


def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, scale: float) -> torch.Tensor:
    """Return softmax(scale·q kᵀ) v for tensors of (batch, heads, pixels, channels)."""
    dtype = v.dtype
    q, k, v = q.float(), k.float(), v.float()  # q kᵀ can overflow fp16
    with without_autocast(q):
        # The fused kernels never store the attention matrix. But their backward pass is not deterministic on CUDA, and
        # not every export format has them.
        if is_traced(q) or must_repeat(q) or not hasattr(F, "scaled_dot_product_attention"):
            return (((q * scale) @ k.transpose(2, 3)).softmax(3) @ v).to(dtype)
        q = q * (scale * math.sqrt(q.shape[3]))  # the kernel divides by that root
        return F.scaled_dot_product_attention(q.contiguous(), k.contiguous(), v.contiguous()).to(dtype)


def attend_over_map(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, heads: int, scale: float) -> torch.Tensor:
    """Let every pixel of a feature map attend to all of them. Each head has a run of the channels."""
    b, c, h, w = q.shape
    q, k, v = (each.reshape(b, heads, -1, h * w).transpose(2, 3) for each in (q, k, v))
    return attend(q, k, v, scale).transpose(2, 3).reshape(b, c, h, w)
