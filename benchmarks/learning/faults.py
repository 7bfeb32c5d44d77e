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


# Two are in one layer at P5, which the model can most easily do without. docs/learning.md names two that it misses.
FAULTS = {
    "mhsa gives zeros": Fault("mhsa", "MHSA", lambda _, y: y * 0),
    "mhsa passes no gradient": Fault("mhsa", "MHSA", lambda _, y: y.detach()),
    "dcnv2 takes the root of zero": Fault("dcnv2", "DCNv2", lambda _, y: y + (y * 0).sqrt()),
}
