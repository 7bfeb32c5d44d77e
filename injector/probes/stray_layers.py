"""Find layers that run, though torch does not know that they belong to the model."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from torch import nn


class StrayLayer(Exception):
    """Its weights would stay random."""


@contextlib.contextmanager
def refusing_stray_layers(model: nn.Module) -> Iterator[None]:
    """Raise StrayLayer from a forward pass in this block, when it reaches such a layer."""

    def check(layer: nn.Module, *_: Any) -> None:
        weights = {each for each in layer.parameters(recurse=False) if each.requires_grad}
        if not weights <= known and not weights <= set(model.parameters()):  # a lazy layer adds its own later
            raise StrayLayer(
                f"a {type(layer).__name__} is kept in a plain list or dict, or is made in forward(), so it is never "
                "trained. Make it in __init__, and keep lists of layers in an nn.ModuleList"
            )

    known = set(model.parameters())
    hook = nn.modules.module.register_module_forward_hook(check)
    try:
        yield
    finally:
        hook.remove()
