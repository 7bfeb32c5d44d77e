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
        b, c, h, w = x.shape
        k, s = self.k_up, self.scale
        taps = self.encode(self.compress(x)).reshape(b, k * k, s * s, h, w).softmax(1)
        taps = taps.reshape(b, k, k, s * s, h, w).permute(1, 4, 0, 5, 3, 2).contiguous()  # (k, h, b, w, s², k)
        # The s×s outputs of a pixel share its neighbours, and the k rows of its window are slices of one tensor.
        # So only k copies of the input are gathered, where unfolding the upsampled map takes s²k².
        padded = F.pad(x, [k // 2] * 4).permute(2, 0, 3, 1).contiguous()
        strips = torch.stack([padded[:, :, j : j + w] for j in range(k)], 3)  # (h + k - 1, b, w, k, c)
        y: torch.Tensor = taps[0] @ strips[:h]
        for i in range(1, k):
            y = y + taps[i] @ strips[i : i + h]
        return y.reshape(h, b, w, s, s, c).permute(1, 5, 0, 3, 2, 4).reshape(b, c, s * h, s * w)
