"""What the heads with a tower have in common. The box and class branches of such a head both read the tower.

Each derives from the checkout's own head, which builds itself first. So decoding, loss and export are the stock ones.
"""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import Detect


class _NotStock(nn.Identity):
    """Stands first in a box branch, where `load()` asks for `conv.in_channels`.

    If it got a stock head's answers, it would put that head's class branch in place of ours.
    """

    def __init__(self, c1: int) -> None:
        super().__init__()
        self.in_channels = -c1

    @property
    def conv(self) -> _NotStock:
        return self


class _WithTower(nn.Module):
    """List this before a stock head among a class's parents, and give the class a `new_layers` method."""

    # The stock head sets these.
    nc: int
    reg_max: int
    cv2: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        widths = [branch[0].conv.in_channels for branch in self.cv2]
        layers = self.new_layers(widths)
        self.tower, self.cv2, self.cv3 = layers
        if hasattr(self, "one2one_cv2"):
            self.one2one_tower, self.one2one_cv2, self.one2one_cv3 = copy.deepcopy(layers)

    def new_layers(self, widths: list[int]) -> tuple[Any, Any, Any]:
        """Return the tower, which takes and gives a map for each level, and then the box and class branches."""
        raise NotImplementedError

    def forward(self, x: list[torch.Tensor]) -> Any:
        # Older releases have no forward_head: their forward runs the branches itself.
        return super().forward(x if hasattr(Detect, "forward_head") else self.tower(x))

    def forward_head(
        self, x: list[torch.Tensor], box_head: Any = None, cls_head: Any = None, **task_heads: Any
    ) -> dict[str, Any]:
        # Masks, keypoints and angles are read from the head's own inputs.
        others: dict[str, Any] = super().forward_head(x, None, None, **task_heads)
        if box_head is None:
            return others
        tower = self.tower if box_head is self.cv2 else self.one2one_tower
        return {**Detect.forward_head(self, tower(x), box_head, cls_head), "feats": x, **others}

    def fuse(self) -> None:
        super().fuse()
        if self.cv2 is None:
            self.tower = None
