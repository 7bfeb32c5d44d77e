"""Layer norm for feature maps."""

from __future__ import annotations

import torch
from torch import nn


class _ChannelNorm(nn.Module):
    """Normalise each pixel over its channels."""

    def __init__(self, c1: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(c1, eps)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.norm(x.permute(0, 2, 3, 1))
        return y.permute(0, 3, 1, 2)
