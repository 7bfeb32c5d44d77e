"""What a built model costs, on the device that holds it. A figure that this torch cannot measure is None, never 0."""

from __future__ import annotations

import contextlib
import copy
import math
import statistics
import timeit
from typing import Any, Callable, Iterator, Sequence

import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef

from .models import count_parameters, fused_copy, input_channels
from .row_hooks import after_each_row

LATENCY_SECONDS = 1.0
FEW_PASSES, MAX_PASSES = 5, 100
OVERTIME = 2  # a slow model gets this many times as long, since the median of a few passes is unsteady


def gflops(model: Any, size: int) -> float | None:
    rows = flops_by_row(copy.deepcopy(model), size)
    return sum(rows) / 1e9 if rows else None


def flops_by_row(model: Any, size: int) -> list[int] | None:
    """Count two operations for each multiply-add of a convolution or a matrix product, in evaluation mode."""
    try:
        from torch.utils.flop_counter import FlopCounterMode
    except ImportError:  # before torch 2.1
        return None
    fused = getattr(torch.ops.aten, "_scaled_dot_product_flash_attention_for_cpu", None)  # torch has no rule for it
    counter = FlopCounterMode(display=False, custom_mapping={fused: _attention_flops} if fused else {})
    model.eval().requires_grad_(False)
    for module in model.modules():
        # In evaluation mode these run as one opaque operator.
        module.training = isinstance(module, (nn.MultiheadAttention, nn.TransformerEncoderLayer))
    with _growth_by_row(model, counter.get_total_flops) as rows, counter, torch.no_grad():
        model(sample_images(model, size))
    return rows


def latency_ms(model: Any, size: int, seconds: float = LATENCY_SECONDS) -> float:
    """Return the median time of the fused model on one image, without pre- and post-processing."""
    run = fused_pass(model, size)
    run()  # to warm up
    return median_times_ms([run], seconds)[0]


def fused_pass(model: Any, size: int) -> Callable[[], None]:
    """Return a function that runs the fused model on one image, and waits for it."""
    fused, images = fused_copy(model), sample_images(model, size)

    def run() -> None:
        with torch.no_grad():
            fused(images)
        if images.device.type != "cpu":
            getattr(torch, images.device.type).synchronize(*([images.device] if images.is_cuda else []))

    return run


def median_times_ms(passes: Sequence[Callable[[], None]], seconds: float = LATENCY_SECONDS) -> list[float]:
    """Time the passes in turns, so that a change in the machine's load reaches them all alike."""
    rounds: list[list[float]] = []
    while len(rounds) < MAX_PASSES:
        rounds.append([timeit.timeit(each, number=1) for each in passes])
        allowed = seconds * len(passes) * (OVERTIME if len(rounds) < FEW_PASSES else 1)
        if sum(map(sum, rounds)) >= allowed:
            break
    return [statistics.median(times) * 1000 for times in zip(*rounds)]


def training_memory_mb(model: Any, size: int, batch: int) -> float | None:
    """Return the weights, their gradients, and what a batch keeps for the backward pass, all in float32."""
    rows = kept_bytes_by_row(copy.deepcopy(model), size)
    return (2 * 4 * count_parameters(model) + batch * sum(rows)) / 1e6 if rows else None


def kept_bytes_by_row(model: Any, size: int) -> list[int] | None:
    """Add up the tensors that autograd saves for one image. None of them is really kept, so any size is cheap."""
    if not hasattr(torch.Tensor, "untyped_storage"):  # before torch 2.0
        return None
    kept = {_storage(each): 0 for each in model.state_dict().values()}

    def count(tensor: torch.Tensor) -> None:
        kept.setdefault(_storage(tensor), tensor.untyped_storage().nbytes())

    model.train().requires_grad_(True)
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            module.eval()  # it keeps as much, and accepts a single value for each channel
    saving = torch.autograd.graph.saved_tensors_hooks(count, lambda nothing: nothing)
    with _growth_by_row(model, lambda: sum(kept.values())) as rows, saving, torch.enable_grad():
        model(sample_images(model, size))
    return rows


def sample_images(model: Any, size: int) -> torch.Tensor:
    images = torch.rand(1, input_channels(model.yaml), size, size, generator=torch.Generator().manual_seed(0))
    return images.to(next(model.parameters()))


def _storage(tensor: torch.Tensor) -> object:
    """Return a weak reference, which keeps a storage's identity from being reused but lets its memory go."""
    return StorageWeakRef(tensor.untyped_storage())  # type: ignore[no-untyped-call]


def _attention_flops(query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
    """Count q·kᵀ and its product with v, given the three shapes."""
    return int(2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1]))


@contextlib.contextmanager
def _growth_by_row(model: Any, total: Callable[[], int]) -> Iterator[list[int]]:
    """Fill a list with how much a running total has grown by the end of each row."""
    rows: list[int] = []
    with after_each_row(model.model, lambda *_: rows.append(total() - sum(rows))):
        yield rows
