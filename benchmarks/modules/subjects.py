"""Build any catalogue class, and inputs for it, from its slot alone. The tests share this with the benchmark."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.modules import attention, structure
from yoloinject.catalogue.manifest import RowClass

Input = Tensor | list[Tensor]


def source(key: str) -> ModuleType:
    return import_module(f"yoloinject.modules.{key}.module")


def straightforward(key: str) -> Callable[[nn.Module, Input], Tensor] | None:
    """Return the straightforward form of an entry's first class, if one is written."""
    form: Callable[[nn.Module, Input], Tensor] | None = getattr(attention, key, None) or getattr(structure, key, None)
    return form


def build(key: str, row: RowClass, c: int, **options: Any) -> nn.Module:
    """Build a class as parse_model would, for an input of width c."""
    arguments = {
        "layer": (c,),
        "unit": (c, c),
        "conv": (c, 2 * c),
        "down": (c, 2 * c),
        "block": (c, c, 2),
        "up": (c,),
        "concat": (2,),
        "sum": (2,),
        "levels": ((c, 2 * c, 4 * c),),
    }[row.slot]
    defaults = {"conv": {"k": 3, "s": 2}, "levels": {"level": 1}}.get(row.slot, {})
    module: nn.Module = getattr(source(key), row.name)(*arguments, **defaults | options)
    return module


def noise(row: RowClass, b: int, c: int, h: int, w: int) -> Input:
    if row.slot == "levels":
        return [torch.randn(b, c * stride, -(-h // stride), -(-w // stride)) for stride in (1, 2, 4)]
    if row.slot in ("concat", "sum"):
        return [torch.randn(b, c, h, w), torch.randn(b, 2 * c if row.slot == "concat" else c, h, w)]
    return torch.randn(b, c, h, w)


def tensors(x: Input) -> list[Tensor]:
    return x if isinstance(x, list) else [x]


def fuse(module: nn.Module) -> nn.Module:
    """Fold the batch norms in place, by ultralytics' own method."""
    model = import_module("ultralytics.nn.tasks").BaseModel
    model.fuse(SimpleNamespace(model=module, is_fused=lambda: False, info=lambda **_: None))
    return module
