"""Large Separable Kernel Attention.

Paper: Large Separable Kernel Attention: Rethinking the Large Kernel Attention Design in CNN, Expert Systems with
Applications 2023, https://arxiv.org/abs/2309.01439
"""

from __future__ import annotations

import torch
from torch import nn

# k_size: the local length, the far length and the far dilation that together span it
_LSKA_SIZES = {7: (3, 3, 2), 11: (3, 5, 2), 23: (5, 7, 3), 35: (5, 11, 3), 41: (5, 13, 3), 53: (5, 17, 3)}


class LSKA(nn.Module):
    """Multiply the input by a large-kernel convolution of itself, made of four 1-D ones."""

    def __init__(self, c1: int, k_size: int = 7) -> None:
        super().__init__()
        if k_size not in _LSKA_SIZES:
            raise ValueError(f"LSKA needs a k_size in {list(_LSKA_SIZES)}, not {k_size}.")
        m, n, r = _LSKA_SIZES[k_size]
        self.gate = nn.Sequential(
            nn.Conv2d(c1, c1, (1, m), padding=(0, m // 2), groups=c1),
            nn.Conv2d(c1, c1, (m, 1), padding=(m // 2, 0), groups=c1),
            nn.Conv2d(c1, c1, (1, n), padding=(0, n // 2 * r), dilation=r, groups=c1),
            nn.Conv2d(c1, c1, (n, 1), padding=(n // 2 * r, 0), dilation=r, groups=c1),
            nn.Conv2d(c1, c1, 1),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gate: torch.Tensor = self.gate(x)
        return x * gate
