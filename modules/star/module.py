"""StarNet block.

Paper: Rewrite the Stars, CVPR 2024, https://arxiv.org/abs/2403.19967
Departure: as in YOLO tutorials, the convolutions before the two batch norms have no bias.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class StarBlock(nn.Module):
    """Multiply two expansions of the input, project the product back, and add it to the input."""

    def __init__(self, c1: int, mlp_ratio: int = 3, drop_path: float = 0.0) -> None:
        super().__init__()
        if mlp_ratio < 1:
            raise ValueError(f"StarBlock needs an mlp_ratio of 1 or more, not {mlp_ratio}.")
        if not 0 <= drop_path < 1:
            raise ValueError(f"StarBlock needs 0 <= drop_path < 1, not {drop_path}.")
        hidden = c1 * mlp_ratio
        self.dwconv = Conv(c1, c1, 7, g=c1, act=False)
        self.f1 = nn.Conv2d(c1, hidden, 1)
        self.f2 = nn.Conv2d(c1, hidden, 1)
        self.g = Conv(hidden, c1, act=False)
        self.dwconv2 = nn.Conv2d(c1, c1, 7, padding=3, groups=c1)
        self.drop_path = drop_path

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        t = self.dwconv(x)
        branch: torch.Tensor = self.dwconv2(self.g(F.relu6(self.f1(t)) * self.f2(t)))
        if self.training and self.drop_path:
            branch = branch * F.dropout(torch.ones_like(branch[:, :1, :1, :1]), self.drop_path)
        return x + branch
