"""Mixed Local Channel Attention.

Paper: Mixed local channel attention for object detection, Engineering Applications of Artificial Intelligence 2023,
https://doi.org/10.1016/j.engappai.2023.106442
Departure: it follows the authors' correction of December 2023. Older copies mix the gates of different images in a
batch.
"""

from __future__ import annotations

import math

import torch
from torch import nn


def _resizers(cells: int, pixels: int, like: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return adaptive average pooling along one axis as matrices: from pixels to cells, and back."""
    i = torch.arange(cells, device=like.device).unsqueeze(1)
    j = torch.arange(pixels, device=like.device)
    overlap = (((j + 1) * cells > i * pixels) & (j * cells < (i + 1) * pixels)).to(like.dtype)
    return overlap / overlap.sum(1, keepdim=True), (overlap / overlap.sum(0)).t()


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
        # Unlike adaptive pooling, matrix products export to ONNX.
        (shrink_h, grow_h), (shrink_w, grow_w) = _resizers(s, h, x), _resizers(s, w, x)
        grid = (shrink_h @ (x @ shrink_w.t())).permute(0, 2, 3, 1).reshape(b, s * s, c)
        whole = self.conv_global(grid.mean(1, keepdim=True)).sigmoid()
        local = self.conv_local(grid.reshape(b, 1, -1)).sigmoid().reshape(b, s * s, c)
        gate: torch.Tensor = self.local_weight * local + (1 - self.local_weight) * whole
        return x * (grow_h @ gate.transpose(1, 2).reshape(b, c, s, s) @ grow_w.t())
