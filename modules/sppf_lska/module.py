"""SPPF with Large Separable Kernel Attention.

Paper: Large Separable Kernel Attention: Rethinking the Large Kernel Attention Design in CNN, Expert Systems with
Applications 2023, https://arxiv.org/abs/2309.01439
Departure: the paper has only the attention. Its place inside SPPF is the YOLO community's.
"""

from __future__ import annotations

import torch
from torch import nn
from ultralytics.nn.modules import Conv

# k_size: the lengths of the near and the far convolution, and the dilation of the far one
_SPANS = {7: (3, 3, 2), 11: (3, 5, 2), 23: (5, 7, 3), 35: (5, 11, 3), 41: (5, 13, 3), 53: (5, 17, 3)}


def _along_both_axes(c: int, length: int, dilation: int) -> list[nn.Module]:
    """Return a depthwise 1×length convolution, and then a length×1 one."""
    reach = length // 2 * dilation
    return [
        nn.Conv2d(c, c, (1, length), padding=(0, reach), dilation=dilation, groups=c),
        nn.Conv2d(c, c, (length, 1), padding=(reach, 0), dilation=dilation, groups=c),
    ]


class SPPF_LSKA(nn.Module):
    """SPPF whose joined maps are multiplied by a large-kernel convolution of themselves."""

    def __init__(self, c1: int, c2: int, k: int = 5, k_size: int = 11) -> None:
        super().__init__()
        if k < 1 or k % 2 == 0:
            raise ValueError(f"SPPF_LSKA needs a positive, odd k, not {k}.")
        if k_size not in _SPANS:
            raise ValueError(f"SPPF_LSKA needs a k_size in {list(_SPANS)}, not {k_size}.")
        near, far, dilation = _SPANS[k_size]
        hidden = max(c1 // 2, 1)
        c = 4 * hidden
        self.cv1 = Conv(c1, hidden)
        self.m = nn.MaxPool2d(k, 1, k // 2)
        self.gate = nn.Sequential(
            *_along_both_axes(c, near, 1), *_along_both_axes(c, far, dilation), nn.Conv2d(c, c, 1)
        )
        self.cv2 = Conv(c, c2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        maps = [self.cv1(x)]
        maps.extend(self.m(maps[-1]) for _ in range(3))
        joined = torch.cat(maps, 1)
        y: torch.Tensor = self.cv2(joined * self.gate(joined))
        return y
