"""Many layers as one model, for converters that cost more to start than to convert one layer."""

from torch import nn
from ultralytics.nn.modules import C2f

from tests.support.subjects import fuse, scramble, tensors


class Embedded(nn.Module):
    """Put a layer between convolutions, as in a model. pnnx learns from them which axis is the batch."""

    def __init__(self, layer, x):
        super().__init__()
        self.layer = fuse(scramble(layer).eval())
        for part in layer.modules():
            if isinstance(part, C2f):
                part.forward = part.forward_split  # as the exporter does
        self.before = nn.ModuleList(nn.Conv2d(each.shape[1], each.shape[1], 1) for each in tensors(x))
        self.after = nn.Conv2d(layer(x).shape[1], 8, 1, bias=False)

    def forward(self, *inputs):
        maps = [conv(each) for conv, each in zip(self.before, inputs, strict=True)]
        return self.after(self.layer(maps if len(maps) > 1 else maps[0]))


class SideBySide(nn.Module):
    """Take every case's inputs in one flat list, and give one output for each case."""

    def __init__(self, cases):
        super().__init__()
        self.parts = nn.ModuleList(Embedded(layer, x) for layer, x in cases)

    def forward(self, *inputs):
        remaining = iter(inputs)
        return tuple(part(*(next(remaining) for _ in part.before)) for part in self.parts)
