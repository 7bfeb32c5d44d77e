"""Pick one map from a list of maps.

ultralytics' Index does the same, but older releases lack it, and each of its rows must repeat the channels by hand.
"""

from __future__ import annotations

import torch
from torch import nn


class Pick(nn.Module):
    """Return one of the maps that an earlier layer gives. The first has index 0."""

    def __init__(self, index: int = 0) -> None:
        super().__init__()
        self.index = index

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        return x[self.index]

    def extra_repr(self) -> str:
        return str(self.index)
