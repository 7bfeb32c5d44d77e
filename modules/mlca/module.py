"""Mixed Local Channel Attention.

Paper: Mixed local channel attention for object detection, Engineering Applications of Artificial Intelligence 2023,
https://doi.org/10.1016/j.engappai.2023.106442
Departure: it follows the authors' correction of December 2023. Older copies mix the gates of different images in a
batch.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import nn


def _averager(old: int, new: int, like: torch.Tensor) -> torch.Tensor:
    """Return adaptive average pooling along one axis as a matrix."""
    i = torch.arange(new, device=like.device).unsqueeze(1)
    j = torch.arange(old, device=like.device)
    overlap = (((j + 1) * new > i * old) & (j * new < (i + 1) * old)).to(like.dtype)
    return overlap / overlap.sum(1, keepdim=True)


def _resize(x: torch.Tensor, height: int, width: int) -> torch.Tensor:
    if not (x.requires_grad or torch.onnx.is_in_onnx_export()):
        return F.adaptive_avg_pool2d(x, (height, width))
    # Unlike that pooling, matrix products export to ONNX and have a deterministic backward pass on CUDA.
    b, c, h, w = x.shape
    rows = _averager(h, height, x) @ x.permute(0, 2, 3, 1).flatten(2)
    return (_averager(w, width, x) @ rows.reshape(b, height, w, c)).permute(0, 3, 1, 2)


class MLCA(nn.Module):
    """Mix a channel gate for the whole map with one for each cell of a coarse grid."""

    def __init__(self, c1: int, local_size: int = 5, gamma: int = 2, b: int = 1, local_weight: float = 0.5) -> None:
        super().__init__()
        if min(local_size, gamma) < 1 or b < 0:
            raise ValueError(f"MLCA needs local_size >= 1, gamma >= 1 and b >= 0, not {local_size}, {gamma} and {b}.")
        if not 0 <= local_weight <= 1:
            raise ValueError(f"MLCA needs a local_weight from 0 to 1, not {local_weight}.")
        k = int((math.log2(c1) + b) / gamma) // 2 * 2 + 1
        self.local_size = local_size
        self.local_weight = local_weight
        self.conv_global = nn.Conv1d(1, 1, k, padding=k // 2, bias=False)
        self.conv_local = nn.Conv1d(1, 1, k, padding=k // 2, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        b, c, h, w = x.shape
        s = self.local_size
        grid = _resize(x, s, s).permute(0, 2, 3, 1).reshape(b, s * s, c)
        whole = self.conv_global(grid.mean(1, keepdim=True)).sigmoid()
        local = self.conv_local(grid.reshape(b, 1, -1)).sigmoid().reshape(b, s * s, c)
        gate = self.local_weight * local + (1 - self.local_weight) * whole
        return x * _resize(gate.reshape(b, s, s, c).permute(0, 3, 1, 2), h, w)
