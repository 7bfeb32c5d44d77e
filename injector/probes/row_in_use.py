"""Do to one layer what ultralytics does to a whole model between training and prediction."""

from __future__ import annotations

import copy
from typing import Any, Callable

import torch
from torch import nn

from .models import fused_copy
from .target import load
from .trials.faults import Untestable
from .trials.precision import half_on_cpu


def frozen_to_buffers(layer: nn.Module) -> list[str]:
    """Do what the wrapper does, since the trainer unfreezes every parameter. Return their names."""
    names = [name for name, each in layer.named_parameters() if each.is_floating_point() and not each.requires_grad]
    for part in layer.modules():
        for name, weight in list(part.named_parameters(recurse=False)):
            if weight.is_floating_point() and not weight.requires_grad:
                delattr(part, name)
                part.register_buffer(name, weight.data)
    return names


def fused(layer: nn.Module) -> nn.Module:
    """Return a copy that the checkout's own fuse() has changed."""
    methods = {
        "is_fused": lambda *_, **__: False,  # older releases take a model with few batch norms for a fused one
        "info": lambda *_, **__: None,
    }
    model: Any = type("OneRow", (load("nn.tasks").BaseModel,), methods)()
    model.model = nn.Sequential(layer)
    result: nn.Module = fused_copy(model).model[0]
    return result


def needs_float32(layer: nn.Module, run: Callable[[nn.Module, torch.Tensor], object], x: torch.Tensor) -> bool:
    """Tell whether a layer that runs in float32 would stop a validation on a GPU, which is in half precision."""
    try:
        with half_on_cpu():
            output = run(copy.deepcopy(layer).half().eval(), x.half())
    except Untestable:  # only the CPU lacks an operator
        return False
    except Exception:
        return True
    return not (isinstance(output, torch.Tensor) and output.dtype == torch.half and output.isfinite().all())
