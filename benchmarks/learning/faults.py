"""Deliberate faults, which the trial must catch. Each leaves the shapes right, so that the model builds and trains."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor, nn


class Fault(NamedTuple):
    entry: str
    layer: str  # the class whose output is spoilt
    spoil: Callable[[nn.Module, Tensor], Tensor]

    def tamper(self, model: Any) -> None:
        layers = [layer for layer in model.modules() if type(layer).__name__ == self.layer]
        assert layers
        for layer in layers:
            layer.register_forward_hook(lambda layer, _, y: self.spoil(layer, y))


# Three are in one layer at P5, which the model can most easily do without.
FAULTS = {
    "mhsa gives zeros": Fault("mhsa", "MHSA", lambda _, y: y * 0),
    "mhsa passes no gradient": Fault("mhsa", "MHSA", lambda _, y: y.detach()),
    "mhsa reorders its channels in eval mode": Fault("mhsa", "MHSA", lambda m, y: y if m.training else y.flip(1)),
    "dcnv2 takes the root of zero": Fault("dcnv2", "DCNv2", lambda _, y: y + (y * 0).sqrt()),
    "dysnake gives every image the first one's output": Fault(
        "dysnake", "DySnakeConv", lambda _, y: y[:1].expand_as(y)
    ),
}
