"""Backbones that differ from a plain one in one way each."""

import torch
from torch import nn


class Plain(nn.Module):
    def __init__(self, num_classes=5):
        super().__init__()
        self.stages = nn.ModuleList([nn.Conv2d(3, 8, 8, 8), nn.Conv2d(8, 16, 2, 2), nn.Conv2d(16, 8, 2, 2)])

    def forward(self, x):
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return self.finish(maps)

    def finish(self, maps):
        return maps


class LastInADict(Plain):
    """At 256 pixels its last map is [1, 8, 8, 8]."""

    def finish(self, maps):
        return {f"stage{number}": each.permute(0, 2, 3, 1) for number, each in enumerate(maps)}


class Square(Plain):
    def finish(self, maps):
        return [each.reshape(*each.shape[:2], each.shape[2], each.shape[2]) for each in maps]


class Float32(Plain):
    def finish(self, maps):
        return [*maps[:2], self.stages[2](maps[1] + torch.ones(1, 16, 1, 1))]


class Pooled(Plain):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm2d(8)

    def finish(self, maps):
        return [*maps[:2], maps[2] * self.norm(maps[2].mean((2, 3), keepdim=True))]


class Frozen(Plain):
    def __init__(self):
        super().__init__()
        self.requires_grad_(False)


class Coarse(Plain):
    def finish(self, maps):
        return maps[1:]


class NotSmall(Plain):
    def finish(self, maps):
        return [*maps[:2], maps[2] + maps[2].flatten(2).topk(60).values.mean()]


class Cached(Plain):
    def __init__(self):
        super().__init__()
        self.bias, self.cache = nn.Parameter(torch.zeros(1)), None

    def train(self, mode=True):
        super().train(mode)
        if mode:
            self.cache = None

    def finish(self, maps):
        if not self.training and self.cache is None:
            self.cache = self.bias.detach().clone()
        return [each + (self.bias if self.training else self.cache) for each in maps]


class Scores(Plain):
    def finish(self, maps):
        return maps[-1].mean((2, 3))


class Tokens(Plain):
    def finish(self, maps):
        return [each.flatten(2).transpose(1, 2) for each in maps]


class OneMap(Plain):
    def finish(self, maps):
        return maps[-1]


class OneStride(Plain):
    def finish(self, maps):
        return [maps[1], maps[1] + 1]


class Only224(Plain):
    def finish(self, maps):
        return [*maps[:2], maps[2] + torch.ones(7, 7)]


class Windows(Plain):
    def finish(self, maps):
        maps[2].reshape(-1, maps[2].shape[2] // 2, 2, maps[2].shape[3] // 2, 2)
        return maps


class Remade(Plain):
    def finish(self, maps):
        self.position = nn.Parameter(torch.zeros(maps[0].shape[2:]))
        return [maps[0] + self.position, *maps[1:]]


class Lambda(Plain):
    def __init__(self):
        super().__init__()
        self.finish = lambda maps: maps


class InPlace(Plain):
    def finish(self, maps):
        return [each.sigmoid().mul_(2) for each in maps]
