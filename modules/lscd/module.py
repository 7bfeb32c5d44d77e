"""LSCD: a lightweight detection head whose convolutions are shared between levels.

A community head, with no paper of its own. Its shared tower and gains come from
FCOS: Fully Convolutional One-Stage Object Detection, ICCV 2019, https://arxiv.org/abs/1904.01355
Departures: it derives from the checkout's own head. Its norms have gcd(channels, 16) groups.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import OBB, OBB26, Detect, Pose, Pose26, Segment, Segment26

from .._shared.towers import _NotStock, _WithTower


def _conv_with_group_norm(c1: int, c2: int, k: int) -> nn.Sequential:
    conv = nn.Conv2d(c1, c2, k, padding=k // 2, bias=False)
    return nn.Sequential(conv, nn.GroupNorm(math.gcd(c2, 16), c2), nn.SiLU())


class _SharedTower(nn.Module):
    """Bring each level to the same channels, and pass them all through the same two convolutions."""

    def __init__(self, widths: list[int], hidden: int) -> None:
        super().__init__()
        self.entries = nn.ModuleList(_conv_with_group_norm(c, hidden, 1) for c in widths)
        self.shared = nn.Sequential(*(_conv_with_group_norm(hidden, hidden, 3) for _ in range(2)))

    def forward(self, x: list[torch.Tensor]) -> list[torch.Tensor]:
        return [self.shared(entry(each)) for entry, each in zip(self.entries, x)]


class _Borrowed(nn.Module):
    """Run a convolution that another level owns. Registered at each level, its moving average would move too fast."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.lent = (conv,)  # a tuple does not register it

    @property
    def bias(self) -> torch.Tensor | None:
        return self.lent[0].bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.lent[0](x)
        return y


class _WithGain(nn.Module):
    """Multiply the shared box convolution's output by one level's own gain."""

    def __init__(self, box: nn.Conv2d | _Borrowed) -> None:
        super().__init__()
        self.box = box
        self.gain = nn.Parameter(torch.ones(1))

    @property
    def bias(self) -> torch.Tensor | None:
        return self.box.bias

    def reset_parameters(self) -> None:
        nn.init.ones_(self.gain)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.box(x)
        return y * self.gain.to(y.dtype)


def _at_each_level(conv: nn.Conv2d, levels: int) -> list[nn.Conv2d | _Borrowed]:
    return [conv, *(_Borrowed(conv) for _ in range(levels - 1))]


class _LSCD(_WithTower):
    def new_layers(self, widths: list[int]) -> tuple[Any, Any, Any]:
        hidden = max(widths[0], 64)
        boxes = _at_each_level(nn.Conv2d(hidden, 4 * self.reg_max, 1), len(widths))
        classes = _at_each_level(nn.Conv2d(hidden, self.nc, 1), len(widths))
        return (
            _SharedTower(widths, hidden),
            nn.ModuleList(nn.Sequential(_NotStock(hidden), _WithGain(conv)) for conv in boxes),
            nn.ModuleList(nn.Sequential(conv) for conv in classes),
        )

    def bias_init(self) -> None:
        """One class bias serves all levels, so it starts at the stock value for stride 16."""
        super().bias_init()
        for branches in (self.cv3, getattr(self, "one2one_cv3", None)):
            if branches is not None:
                nn.init.constant_(branches[0][-1].bias, math.log(5 / self.nc / (640 / 16) ** 2))


class Detect_LSCD(_LSCD, Detect):
    """Detect with the LSCD head's box and class branches."""


class Segment_LSCD(_LSCD, Segment):
    """Segment with the LSCD head's box and class branches."""


class Pose_LSCD(_LSCD, Pose):
    """Pose with the LSCD head's box and class branches."""


class OBB_LSCD(_LSCD, OBB):
    """OBB with the LSCD head's box and class branches."""


class Segment26_LSCD(_LSCD, Segment26):
    """Segment26 with the LSCD head's box and class branches."""


class Pose26_LSCD(_LSCD, Pose26):
    """Pose26 with the LSCD head's box and class branches."""


class OBB26_LSCD(_LSCD, OBB26):
    """OBB26 with the LSCD head's box and class branches."""
