"""Half precision, as validation uses it, and autocast, as training does. Both are tried on the CPU."""

from __future__ import annotations

import contextlib
import copy
import functools
import re
import warnings
from typing import Any, Iterator
from unittest import mock

import torch
from torch import nn

from ..row_hooks import after_each_row
from ..target import describe
from ..tensors import maps_in, tensors_in
from .faults import Fault, Untestable, running_row
from .row_compare import RowComparer, differing_rows, features, feeding

TOLERANCE = 0.25  # only a wrong result counts: half precision tips a hard threshold now and then
GAIN = 10  # features grow in training, and products of such features are what overflows
NO_KERNEL = re.compile(r"not implemented for '?Half|[Hh]alf.* not supported|not support.*[Hh]alf")
MIXED_TYPES = re.compile(r"Half|\bhalf\b|dtype")


def half_precision(comparer: RowComparer) -> Iterator[Fault]:
    model = copy.deepcopy(comparer.model).half()
    in_float32: list[int] = []

    def note(row: int, output: Any) -> None:
        if any(each.dtype == torch.float32 for each in maps_in(output)):
            in_float32.append(row)

    with after_each_row(model.model[:-1], note), half_on_cpu():
        try:
            rows = differing_rows(comparer.plain, functools.partial(comparer.run, model), TOLERANCE)
        except RuntimeError as error:
            if in_float32:
                raise Fault("half types", in_float32[0], "it returns float32") from error
            if MIXED_TYPES.search(str(error)) and not NO_KERNEL.search(str(error)):
                raise Fault("half types", running_row(error), f"it raises {describe(error)}") from error
            raise
    yield from (Fault("half values", row) for row in rows)


def autocast(comparer: RowComparer) -> Iterator[Fault]:
    if not _has_autocast():
        raise Untestable(f"torch {torch.__version__} has no float16 autocast on the CPU")
    model, generator = copy.deepcopy(comparer.model).train(), torch.Generator().manual_seed(0)
    images = comparer.images.repeat(2, 1, 1, 1)
    with half_on_cpu():
        casting = torch.autocast("cpu", dtype=torch.half)
        with feeding(model, lambda like: GAIN * features(like, generator)) as outputs, casting:
            model(images)
        broken = {row for (row, _), output in outputs.items() if not output.isfinite().all()}
        torch.autograd.backward([each.float().mean() for each in tensors_in(outputs) if each.requires_grad])
    for row, layer in enumerate(model.model):
        if row in broken or not all(each.grad.isfinite().all() for each in layer.parameters() if each.grad is not None):
            yield Fault("autocast", row, "output" if row in broken else "gradient")


def _has_autocast() -> bool:
    with warnings.catch_warnings(), contextlib.suppress(AttributeError, RuntimeError):
        warnings.simplefilter("ignore")
        with torch.autocast("cpu", dtype=torch.half):
            return (torch.ones(1, 1) @ torch.ones(1, 1)).dtype == torch.half
    return False


@contextlib.contextmanager
def half_on_cpu() -> Iterator[None]:
    """Convolve as a GPU does, with float32 sums of half-precision values. The CPU's own way is 15 times slower."""
    convolve = nn.functional.conv2d

    # The parameters have torch's names, since callers may use them.
    def convolve_widely(input: torch.Tensor, weight: torch.Tensor, bias: Any = None, *rest: Any, **named: Any) -> Any:
        casting = hasattr(torch, "is_autocast_cpu_enabled") and torch.is_autocast_cpu_enabled()
        if not casting and not input.dtype == weight.dtype == torch.half:
            return convolve(input, weight, bias, *rest, **named)
        rounded = [None if each is None else each.half().float() for each in (input, weight, bias)]
        with torch.autocast("cpu", enabled=False) if casting else contextlib.nullcontext():
            return convolve(*rounded, *rest, **named).half()  # type: ignore[arg-type]

    try:
        with mock.patch.object(nn.functional, "conv2d", convolve_widely):
            yield
    except RuntimeError as error:
        if NO_KERNEL.search(str(error)):
            raise Untestable(f"on the CPU, torch {torch.__version__} says {error}") from error
        raise
