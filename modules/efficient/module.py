"""The efficient head: one tower of grouped convolutions at each level, which boxes and classes both read.

A community head, with no paper of its own. Its grouped convolutions are those of
Aggregated Residual Transformations for Deep Neural Networks, CVPR 2017, https://arxiv.org/abs/1611.05431
Departures: it derives from the checkout's own head. A group has gcd(channels, 16) channels.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import OBB, OBB26, Conv, Detect, Pose, Pose26, Segment, Segment26

from .._shared.towers import _NotStock, _WithTower


class _GroupedTower(nn.ModuleList):
    """Pass each level through its own two grouped convolutions."""

    def forward(self, x: list[torch.Tensor]) -> list[torch.Tensor]:
        return [layers(each) for layers, each in zip(self, x)]


def _grouped_convs(c: int) -> nn.Sequential:
    groups = c // math.gcd(c, 16)
    return nn.Sequential(Conv(c, c, 3, g=groups), Conv(c, c, 3, g=groups))


class _Efficient(_WithTower):
    def new_layers(self, widths: list[int]) -> tuple[Any, Any, Any]:
        return (
            _GroupedTower(_grouped_convs(c) for c in widths),
            nn.ModuleList(nn.Sequential(_NotStock(c), nn.Conv2d(c, 4 * self.reg_max, 1)) for c in widths),
            nn.ModuleList(nn.Sequential(nn.Conv2d(c, self.nc, 1)) for c in widths),
        )


class Detect_Efficient(_Efficient, Detect):
    """Detect with the Efficient head's box and class branches."""


class Segment_Efficient(_Efficient, Segment):
    """Segment with the Efficient head's box and class branches."""


class Pose_Efficient(_Efficient, Pose):
    """Pose with the Efficient head's box and class branches."""


class OBB_Efficient(_Efficient, OBB):
    """OBB with the Efficient head's box and class branches."""


class Segment26_Efficient(_Efficient, Segment26):
    """Segment26 with the Efficient head's box and class branches."""


class Pose26_Efficient(_Efficient, Pose26):
    """Pose26 with the Efficient head's box and class branches."""


class OBB26_Efficient(_Efficient, OBB26):
    """OBB26 with the Efficient head's box and class branches."""
