"""Do to one layer what ultralytics does to a whole model between building it and predicting with it."""

from __future__ import annotations

import contextlib
import copy
import io
from typing import Any, Callable, List, Sequence

import torch
from torch import nn

from ..messages.in_use import FROZEN_TO_BUFFERS, InUse
from ..models import fused_copy
from ..stray_layers import refusing_stray_layers
from ..target import load
from ..trials.faults import Untestable
from ..trials.precision import half_on_cpu
from .unfit import Stage, Unfit, failing

Maps = List[torch.Tensor]
Run = Callable[[nn.Module, Maps], Any]  # calls a layer as its row will

SET_BY_THE_PARSER = {"i": 9, "f": -1, "type": "Layer", "np": 1000}


def use(layer: nn.Module, run: Run, shapes: Sequence[Sequence[int]]) -> InUse:
    """Train, copy, save, fuse and validate, as the trainer does. `shapes` are those of the inputs for one image."""
    maps = [torch.randn(1, *shape) for shape in shapes]
    with failing(Stage.IN_USE, "fails in eval mode"):
        output_shape = _repeatable(layer.eval(), run, maps)[0].shape[1:]
    _check_attributes(layer, run, maps)
    frozen = [name for name, each in layer.named_parameters() if each.is_floating_point() and not each.requires_grad]
    exec(FROZEN_TO_BUFFERS, {"self": layer})
    changes_input = _train(layer, run, shapes, output_shape)
    with failing(Stage.IN_USE, "cannot be copied after a training step", "copying"):
        copied = copy.deepcopy(layer).eval()
    try:
        torch.save(copied, io.BytesIO())
    except Exception as error:  # its last line is in ultralytics, and would mislead
        raise Unfit(Stage.IN_USE, f"cannot be saved in a checkpoint: {error}", "saving") from None
    with failing(Stage.IN_USE, "fails after fuse(), which ultralytics calls before it predicts", "fusing"):
        _repeatable(_fused(copied), run, maps)
    return InUse(
        changes_input=changes_input,
        frozen=frozen,
        needs_float32=_needs_float32(copied, run, maps),
        needs_own_inplace=_needs_own_inplace(copied, run, maps),
    )


def _repeatable(layer: nn.Module, run: Run, maps: Maps) -> Maps:
    """Return the output, and then the inputs as the layer has left them."""
    torch.manual_seed(0)
    given = [each.clone() for each in maps]
    with torch.no_grad():
        return [run(layer, list(given)), *given]


def _check_attributes(layer: nn.Module, run: Run, maps: Maps) -> None:
    """parse_model sets some attributes on the layer of each row, whatever they held."""
    for name, value in SET_BY_THE_PARSER.items():
        if name in {*vars(layer), *layer._modules, *layer._parameters, *layer._buffers}:
            with contextlib.suppress(Exception):
                before = _repeatable(layer, run, maps)[0]
                setattr(layer, name, value)
                if torch.equal(before, _repeatable(layer, run, maps)[0]):
                    continue
            raise Unfit(Stage.IN_USE, f"needs its `self.{name}`, which parse_model overwrites. Give it another name")


def _train(layer: nn.Module, run: Run, shapes: Sequence[Sequence[int]], output_shape: Sequence[int]) -> bool:
    """Take a training step, and tell whether the layer changes an input in place."""
    maps = [torch.randn(2, *shape, requires_grad=True) for shape in shapes]
    with failing(Stage.IN_USE, "fails in training mode"), torch.enable_grad(), refusing_stray_layers(layer):
        given = [each.clone() for each in maps]
        output = run(layer.train(), list(given))
        if not isinstance(output, torch.Tensor) or output.shape != (2, *output_shape):
            raise ValueError("its output is not the map that it gives in eval mode")
        if output.requires_grad:
            torch.autograd.backward(output.sum())
    return not all(map(torch.equal, given, maps))


def _fused(layer: nn.Module) -> nn.Module:
    """Return a copy that the checkout's own fuse() has changed."""
    methods = {
        "is_fused": lambda *_, **__: False,  # older releases take a model with few batch norms for a fused one
        "info": lambda *_, **__: None,
    }
    model: Any = type("OneRow", (load("nn.tasks").BaseModel,), methods)()
    model.model = nn.Sequential(layer)
    result: nn.Module = fused_copy(model).model[0]
    return result


def _needs_float32(layer: nn.Module, run: Run, maps: Maps) -> bool:
    """Tell whether a layer that runs in float32 would stop a validation on a GPU, which is in half precision."""
    try:
        with half_on_cpu():
            output = _repeatable(copy.deepcopy(layer).half().eval(), run, [each.half() for each in maps])[0]
    except Untestable:  # only the CPU lacks an operator
        return False
    except Exception:
        return True
    return not (isinstance(output, torch.Tensor) and output.dtype == torch.half and output.isfinite().all())


def _needs_own_inplace(layer: nn.Module, run: Run, maps: Maps) -> bool:
    """ultralytics sets `inplace` on activations. Then `x + conv(relu(x))` adds relu(x) in place of x."""
    layer = copy.deepcopy(layer)
    parts = [part for part in layer.modules() if "Dropout" not in type(part).__name__]  # it keeps its own in training
    switched_off = [part for part in parts if vars(part).get("inplace") is False]
    if not switched_off:
        return False
    try:
        for weight in layer.parameters():
            if weight.is_floating_point() and weight.abs().lt(1e-3).all():  # it would hide its branch until it trains
                nn.init.normal_(weight, std=0.1)
        before = _repeatable(layer, run, maps)
        for part in switched_off:
            vars(part)["inplace"] = True
        after = _repeatable(layer, run, maps)
        _train(layer, run, [each.shape[1:] for each in maps], before[0].shape[1:])  # autograd may need the old values
    except Exception:
        return True
    return not all(torch.allclose(*pair, rtol=1e-4, atol=1e-6, equal_nan=True) for pair in zip(before, after))
