"""A backbone as people publish them: several sizes, a classifier that is left over, and a run in the constructor."""

from itertools import pairwise

import torch
from torch import nn


class Stage(nn.Module):
    def __init__(self, c1, c2):
        super().__init__()
        self.conv = nn.Conv2d(c1, c2, 3, 2, 1, bias=False)
        self.bn = nn.BatchNorm2d(c2, eps=0.1)
        self.act = nn.ReLU()

    def forward(self, x):
        x = self.bn(self.conv(x)).sigmoid()
        return x + self.act(x)  # in place, the activation would spoil what sigmoid needs for its gradient


class TinyNet(nn.Module):
    def __init__(self, dims, in_chans=3, num_classes=10, gain=1.0, **kwargs):
        super().__init__()
        self.gain = gain
        self.stages = nn.ModuleList(Stage(c1, c2) for c1, c2 in pairwise([in_chans, *dims]))
        self.head = nn.Linear(dims[-1], num_classes)
        self.width_list = [each.size(1) for each in self.forward(torch.randn(1, 3, 64, 64))[1:]]

    def forward(self, x):
        maps = []
        for stage in self.stages:
            x = stage(x) * self.gain
            maps.append(x)
        return [None, *maps[1:]]


def tiny_s(pretrained=True, **kwargs):
    model = TinyNet([4, 8, 16, 24, 32], **kwargs)
    if pretrained:
        raise RuntimeError("this would download")
    return model


def tiny_m(**kwargs):
    return TinyNet([8, 12, 20, 28, 40], **kwargs)
