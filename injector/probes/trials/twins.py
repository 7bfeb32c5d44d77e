"""Tell whether a derived block has turned out to be nothing but its parent."""

from __future__ import annotations

import copy
from typing import Any, Iterator

import torch

from ..target import load
from .building import Build
from .faults import Fault
from .row_compare import differ


def unchanged_blocks(build: Build, parents: dict[str, str]) -> Iterator[Fault]:
    for index, layer in enumerate(build.model.model):
        parent = parents.get(type(layer).__name__)
        if parent and index in build.calls and _equals_parent(layer, parent, build.calls[index]):
            yield Fault("unchanged", index, parent)


def _equals_parent(layer: Any, parent: str, call: tuple[Any, ...]) -> bool:
    try:
        twin = getattr(load("nn.tasks"), parent)(*(each for each in call if not isinstance(each, dict))).eval()
        twin.load_state_dict(layer.state_dict())
        if _parts(twin) != _parts(layer):
            return False
        for ours, theirs in zip(layer.modules(), twin.modules()):
            if isinstance(theirs, torch.nn.BatchNorm2d):
                theirs.eps = ours.eps  # ultralytics sets it after building
        features = torch.randn(1, call[0], 8, 8)
        with torch.no_grad():
            return not differ(twin(features.clone()), copy.deepcopy(layer)(features), 0)
    except Exception:  # the parent takes other arguments, or holds other tensors
        return False


def _parts(layer: Any) -> list[type]:
    return [type(part) for part in layer.modules() if part is not layer and not isinstance(part, torch.nn.Identity)]
