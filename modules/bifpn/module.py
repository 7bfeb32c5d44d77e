"""BiFPN weighted fusion.

Paper: EfficientDet: Scalable and Efficient Object Detection, CVPR 2020, https://arxiv.org/abs/1911.09070
Departures: the neck has the base model's block and a strided Conv in place of separable convolutions and max-pooling.
BiFPN_Add is the paper's fusion; BiFPN_Concat is a community form that can take the place of Concat.
"""

from __future__ import annotations

import torch
from torch import nn


class BiFPN_Concat(nn.Module):
    """Concatenate n maps, each scaled by its share of n learned weights."""

    def __init__(self, n: int = 2) -> None:
        super().__init__()
        if n < 1:
            raise ValueError(f"BiFPN_Concat needs 1 input or more, not {n}.")
        self.w = nn.Parameter(torch.ones(n))
        self.n = n

    @property
    def weight(self) -> nn.Parameter:
        """Early 8.0 releases train only what is called `weight` or `bias`."""
        return self.w

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        if len(x) != self.n:
            raise ValueError(f"BiFPN_Concat was built for {self.n} inputs and got {len(x)}.")
        shares = self.w / (self.w.sum() + 1e-4)
        return torch.cat([each * shares[i] for i, each in enumerate(x)], 1)


class BiFPN_Add(nn.Module):
    """Add n maps of one shape, each scaled by its share of n learned, non-negative weights."""

    def __init__(self, n: int = 2) -> None:
        super().__init__()
        if n < 1:
            raise ValueError(f"BiFPN_Add needs 1 input or more, not {n}.")
        self.w = nn.Parameter(torch.ones(n))
        self.n = n

    @property
    def weight(self) -> nn.Parameter:
        """Early 8.0 releases train only what is called `weight` or `bias`."""
        return self.w

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        if len(x) != self.n:
            raise ValueError(f"BiFPN_Add was built for {self.n} inputs and got {len(x)}.")
        weights = self.w.relu()
        shares = weights / (weights.sum() + 1e-4)
        y = x[0] * shares[0]
        for i in range(1, self.n):
            y = y + x[i] * shares[i]
        return y
