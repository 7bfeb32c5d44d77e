"""Content-Aware ReAssembly of FEatures.

Paper: CARAFE: Content-Aware ReAssembly of FEatures, ICCV 2019, https://arxiv.org/abs/1905.02188
Departures: as in YOLO tutorials, the kernel predictor is made of Convs, where the authors have bare convolutions. All
channels share one kernel.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class CARAFE(nn.Module):
    """Upsample with a predicted kernel for each output pixel, shared by all channels."""

    def __init__(self, c1: int, k_enc: int = 3, k_up: int = 5, c_mid: int = 64, scale: int = 2) -> None:
        super().__init__()
        if any(k < 1 or k % 2 == 0 for k in (k_enc, k_up)):
            raise ValueError(f"CARAFE needs positive, odd k_enc and k_up, not {k_enc} and {k_up}.")
        if min(c_mid, scale) < 1:
            raise ValueError(f"CARAFE needs c_mid and scale of 1 or more, not {c_mid} and {scale}.")
        self.k_up, self.scale = k_up, scale
        self.compress = Conv(c1, c_mid)
        self.encode = Conv(c_mid, (scale * k_up) ** 2, k_enc, act=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Each output pixel is the k×k window round its source pixel, weighted by softmax(its k² predicted taps).
        b, c, h, w = x.shape
        k, s = self.k_up, self.scale
        taps = self.encode(self.compress(x)).reshape(b, k * k, s * s, h, w).softmax(1)
        # One (h, b, w, s², k) tensor for each row of the window. NCNN takes five axes at most.
        tap_rows = [row.permute(3, 0, 4, 2, 1).contiguous() for row in taps.chunk(k, 1)]
        # The s×s outputs of a pixel share its neighbours, and the k rows of its window are slices of one tensor.
        # So only k copies of the input are gathered, where unfolding the upsampled map takes s²k².
        padded = F.pad(x, [k // 2] * 4).permute(2, 0, 3, 1).contiguous()
        strips = torch.stack([padded[:, :, j : j + w] for j in range(k)], 3)  # (h + k - 1, b, w, k, c)
        y: torch.Tensor = tap_rows[0] @ strips[:h]
        for i in range(1, k):
            y = y + tap_rows[i] @ strips[i : i + h]
        cells = y.transpose(0, 1).reshape(b, h, w, s, s * c)
        return cells.transpose(2, 3).reshape(b, s * h, s * w, c).permute(0, 3, 1, 2)
