"""Find the tensors in what a layer takes or returns."""

from __future__ import annotations

from typing import Any, Callable

import torch


def tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ()
    return [tensor for item in items for tensor in tensors_in(item)]


def maps_in(output: Any) -> list[torch.Tensor]:
    """Return the feature map that a row gives, or each of them if it gives a list."""
    items = output if isinstance(output, (list, tuple)) else [output]
    return [item for item in items if isinstance(item, torch.Tensor) and item.dim() == 4]


def map_tensors(function: Callable[[torch.Tensor], torch.Tensor], value: Any) -> Any:
    """Rebuild nested lists and tuples, with each tensor replaced."""
    if type(value) in (list, tuple):
        return type(value)(map_tensors(function, item) for item in value)
    return function(value) if isinstance(value, torch.Tensor) else value
