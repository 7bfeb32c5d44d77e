"""Spatial and Channel reconstruction Convolution.

Paper: SCConv: Spatial and Channel Reconstruction Convolution for Feature Redundancy, CVPR 2023
Departures: this is the unofficial form that YOLO tutorials use. Group counts fall to a common divisor and squeezed
widths stay at 1 or more, so any even width works.
"""

from __future__ import annotations

import math

import torch
from torch import nn


class ScConv(nn.Module):
    """Separate strong from weak positions, then mix a rich and a cheap transform of the channels."""

    def __init__(
        self,
        c1: int,
        norm_groups: int = 4,
        threshold: float = 0.5,
        alpha: float = 0.5,
        squeeze_ratio: int = 2,
        groups: int = 2,
        k: int = 3,
    ) -> None:
        super().__init__()
        if c1 % 2:
            raise ValueError(f"ScConv needs an even width, not {c1}.")
        if not (0 < threshold < 1 and 0 < alpha < 1):
            raise ValueError(f"ScConv needs threshold and alpha between 0 and 1, not {threshold} and {alpha}.")
        if min(norm_groups, squeeze_ratio, groups) < 1:
            raise ValueError("ScConv needs norm_groups, squeeze_ratio and groups of 1 or more.")
        if k < 1 or k % 2 == 0:
            raise ValueError(f"ScConv needs a positive, odd k, not {k}.")
        self.gn = nn.GroupNorm(math.gcd(c1, norm_groups), c1)
        self.logit = math.log(threshold / (1 - threshold))  # in half precision the sigmoid itself rounds to 0.5
        split = max(int(alpha * c1), 1)
        self.sizes = [split, c1 - split]
        upper, lower = (max(size // squeeze_ratio, 1) for size in self.sizes)
        self.squeeze_upper = nn.Conv2d(split, upper, 1, bias=False)
        self.squeeze_lower = nn.Conv2d(c1 - split, lower, 1, bias=False)
        self.grouped = nn.Conv2d(upper, c1, k, padding=k // 2, groups=math.gcd(math.gcd(upper, c1), groups))
        self.point_upper = nn.Conv2d(upper, c1, 1, bias=False)
        self.point_lower = nn.Conv2d(lower, c1 - lower, 1, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self._channel(self._spatial(x))

    def _spatial(self, x: torch.Tensor) -> torch.Tensor:
        gn = self.gn
        share = gn.weight / gn.weight.sum()
        score = torch.group_norm(x, gn.num_groups, gn.weight * share, gn.bias * share, gn.eps)
        # Above the threshold, strong = x and weak = 0. Elsewhere both are sigmoid(score) * x.
        damped = score.sigmoid() * x
        if not isinstance(x.shape[0], int):  # a trace, whose sizes are tensors: NCNN has no masks of booleans
            above = (score - self.logit).clamp(0, 1).ceil()
            weak = damped * (1 - above)
            strong = x * above + weak
        else:
            above = score > self.logit
            weak = damped.masked_fill(above, 0)
            strong = torch.where(above, x.to(damped.dtype), damped)
        first, second = weak.chunk(2, 1)
        return strong + torch.cat((second, first), 1)

    def _channel(self, x: torch.Tensor) -> torch.Tensor:
        upper, lower = torch.split(x, self.sizes, 1)
        upper, lower = self.squeeze_upper(upper), self.squeeze_lower(lower)
        rich = self.grouped(upper) + self.point_upper(upper)
        cheap = torch.cat((self.point_lower(lower), lower), 1)
        means = torch.cat((rich.mean((2, 3), keepdim=True), cheap.mean((2, 3), keepdim=True)), 1)
        rich_share, cheap_share = means.softmax(1).chunk(2, 1)
        y: torch.Tensor = rich * rich_share + cheap * cheap_share
        return y
