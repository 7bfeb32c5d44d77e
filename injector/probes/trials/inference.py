"""The forms that a model takes for validation, prediction and export. Each must compute what the plain one does."""

from __future__ import annotations

import contextlib
import copy
import functools
import traceback
from typing import Any, Iterator

import torch

from ..messages.trials import FaultKind
from ..models import fused_copy, input_channels
from ..row_hooks import after_each_row
from ..target import describe, load
from .building import SIZE, Build
from .faults import Fault, listed, running_row
from .row_compare import RowComparer, differing_rows

TOLERANCE = 1e-3  # of the mean size of a row's output; rounding alone stays near 1e-6


def oblong_size(model: Any, height: int = 3, width: int = 5) -> tuple[int, int]:
    """Return the size of the image at which the deepest map has this height and width."""
    step = max(int(max(getattr(model, "stride", [32]))), 32)
    return height * step, width * step


def non_square(build: Build) -> Iterator[Fault]:
    if fault := _fault_at(build, *oblong_size(build.model)):
        # The block may only need a larger map. Both of these sides are longer than those that it was built on.
        runs_on_larger = not _fault_at(build, *oblong_size(build.model, 9, 11))
        yield Fault("small image", fault.row, fault.detail) if runs_on_larger else fault


def _fault_at(build: Build, height: int, width: int) -> Fault | None:
    model = build.model
    sizes: list[Any] = []
    try:
        watching = after_each_row(model.model[:-1], lambda _, output: sizes.append(getattr(output, "shape", ())[2:]))
        with watching, torch.no_grad():
            model(torch.rand(1, input_channels(model.yaml), height, width))
    except Exception as error:
        # The row that raises may only be the first to notice that an earlier one has lost its size.
        for index, size in enumerate(sizes):
            stride = build.rows[index]["stride"]
            if stride and stride < SIZE and tuple(size) != (height / stride, width / stride):
                detail = f"{height}×{width} image, it gives a {size[0]}×{size[1]} map at stride {stride:g}"
                return Fault("non-square", index, detail)
        return Fault("non-square", running_row(error), f"{height}×{width} image, it raises {describe(error)}")
    return None


def in_place(comparer: RowComparer) -> Iterator[Fault]:
    loaded = copy.deepcopy(comparer.model)
    for module in loaded.modules():
        if hasattr(module, "inplace"):
            module.inplace = True  # as ultralytics does when it loads a checkpoint
    for row in differing_rows(comparer.plain, functools.partial(comparer.run, loaded), TOLERANCE):
        yield Fault("inplace", row)


def fusing(comparer: RowComparer) -> Iterator[Fault]:
    fused = fused_copy(comparer.model)
    with _blaming("forward_fuse", "fuse raises"):
        rows = differing_rows(comparer.plain, functools.partial(comparer.run, fused), TOLERANCE)
    for row in rows:
        yield Fault("fuse", row, _bypassed(comparer.model.model[row], "forward_fuse"))


def export_mode(comparer: RowComparer) -> Iterator[Fault]:
    # Not fused, so that a fault of fuse() is not reported twice.
    exported = _for_export(copy.deepcopy(comparer.model))
    with _blaming("forward_split", "export mode raises"):
        rows = differing_rows(comparer.plain, functools.partial(comparer.run, exported), TOLERANCE)
    for row in rows:
        yield Fault("export mode", row, _bypassed(comparer.model.model[row], "forward_split"))


def channels_last(comparer: RowComparer) -> Iterator[Fault]:
    try:
        model = copy.deepcopy(comparer.model).to(memory_format=torch.channels_last)
    except RuntimeError:
        if not (faults := list(_five_axes(comparer.model))):
            raise
        yield from faults
        return
    run = functools.partial(comparer.run, model, prepare=lambda fed: fed.contiguous(memory_format=torch.channels_last))
    for row in differing_rows(comparer.plain, run, TOLERANCE):
        yield Fault("channels-last", row)


def _five_axes(model: Any) -> Iterator[Fault]:
    for row, layer in enumerate(model.model):
        if names := [name for name, each in (*layer.named_parameters(), *layer.named_buffers()) if each.dim() == 5]:
            yield Fault("five axes", row, listed(names))


@contextlib.contextmanager
def _blaming(substitute: str, kind: FaultKind) -> Iterator[None]:
    """Blame the method that stands in for `forward`, but only for an error that came through it."""
    try:
        yield
    except Exception as error:
        if any(frame.name == substitute for frame in traceback.extract_tb(error.__traceback__)):
            raise Fault(kind, running_row(error), describe(error)) from error
        raise


def _for_export(model: Any) -> Any:
    """Make the changes that ultralytics' exporter makes."""
    tasks = load("nn.tasks")
    heads = tuple(getattr(tasks, name) for name in ("Detect", "RTDETRDecoder") if hasattr(tasks, name))
    for module in model.modules():
        if isinstance(module, heads):
            module.dynamic, module.export, module.format, module.shape = False, True, "onnx", None
        elif isinstance(module, tasks.C2f) and hasattr(module, "forward_split"):
            module.forward = module.forward_split
    return model


def _bypassed(layer: Any, substitute: str) -> str:
    """Name the class in a row whose own `forward` gives way to a method that it has only inherited, if any."""
    owners = [type(part) for part in layer.modules() if hasattr(part, substitute)]
    for owner in owners:
        nearest = next(vars(each) for each in owner.__mro__ if {"forward", substitute} & vars(each).keys())
        if substitute not in nearest:
            return owner.__name__
    return ""
