"""Attentional Scale Sequence Fusion.

Paper: ASF-YOLO: A Novel YOLO Model with Attentional Scale Sequence Fusion for Cell Instance Segmentation, 2023,
https://arxiv.org/abs/2312.06458
Departures: the Convs that give ScalSeq's inputs equal channels are rows of their own, and P3 has one too.
"""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import nn
from ultralytics.nn.modules import Conv


class ZoomCat(nn.Module):
    """Concatenate a finer, a middle and a coarser map, at the middle one's size."""

    def __init__(self, n: int = 3) -> None:
        super().__init__()
        if n != 3:
            raise ValueError(f"ZoomCat needs 3 inputs (a finer, a middle and a coarser map), not {n}.")

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        fine, middle, coarse = x
        round_up = True
        if min(fine.shape[2:]) < 2:  # NCNN cannot pool a map that is smaller than the window
            fine, round_up = F.pad(fine, (0, 1, 0, 1), "replicate"), False
        mean = F.avg_pool2d(fine, 2, ceil_mode=round_up, count_include_pad=False)
        pooled = F.max_pool2d(fine, 2, ceil_mode=round_up) + mean
        return torch.cat((pooled, middle, F.interpolate(coarse, middle.shape[2:])), 1)


class ScalSeq(nn.Module):
    """Pass maps of several sizes through one convolution, and keep the largest value at each place of the first."""

    def __init__(self, c: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(c, c, 1)
        self.bn = nn.BatchNorm2d(c)
        self.act = nn.LeakyReLU(0.1)

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        # This is max(act(bn(conv(upsampled map)))). The convolution comes first and `act` last, where they cost less.
        first, *others = (self.conv(each) for each in x)
        maps = [first, *(F.interpolate(each, first.shape[2:]) for each in others)]
        if self.bn.training:  # its statistics span all the maps. The authors' 3-D layers fail under channels_last.
            maps = list(self.bn(torch.cat(maps, 2)).chunk(len(maps), 2))
        else:
            maps = [self.bn(each) for each in maps]
        largest = maps[0]
        for each in maps[1:]:
            largest = torch.max(largest, each)
        y: torch.Tensor = self.act(largest)
        return y


class CPAM(nn.Module):
    """Gate the first map by channel (ECA), add the second, and gate the sum by row and by column."""

    def __init__(self, c: int) -> None:
        super().__init__()
        k, hidden = int((math.log2(c) + 1) / 2) // 2 * 2 + 1, max(c // 16, 1)
        self.eca = nn.Conv1d(1, 1, k, padding=k // 2, bias=False)
        self.squeeze = Conv(c, hidden, act=nn.ReLU())
        self.conv_h = nn.Conv2d(hidden, c, 1, bias=False)
        self.conv_w = nn.Conv2d(hidden, c, 1, bias=False)

    def forward(self, x: list[torch.Tensor]) -> torch.Tensor:
        first, second = x
        channels = self.eca(first.mean((2, 3)).unsqueeze(1)).sigmoid()
        y: torch.Tensor = first * channels.transpose(1, 2).unsqueeze(3) + second
        h = y.shape[2]
        strip = self.squeeze(torch.cat((y.mean(3), y.mean(2)), 2).unsqueeze(3))
        rows: torch.Tensor = self.conv_h(strip[:, :, :h]).sigmoid()
        columns: torch.Tensor = self.conv_w(strip[:, :, h:]).sigmoid()
        return y * rows * columns.transpose(2, 3)
