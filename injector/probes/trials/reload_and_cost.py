"""`check`'s second probe: load what the first one saved, and measure costs."""

from __future__ import annotations

import contextlib
import copy
import importlib
from typing import Any, Callable, Iterator
from unittest import mock

import torch

from .. import costs
from ..checkpoints import model_in, read_checkpoint
from ..messages import Config
from ..messages.trials import FoundFault, ModelCost, ReloadAnswer, ReloadRequest
from ..models import build, count_parameters, input_channels, output_shapes
from ..row_hooks import after_each_row
from ..target import describe, load
from .building import SIZE
from .faults import Fault, running_row


def main(request: ReloadRequest) -> ReloadAnswer:
    # Every checkpoint comes first: building a model may define the very class that one of them lacks.
    reloads = [reload(path) for path in request["checkpoints"]]
    measured = [measure(config, request["size"], request["batch"]) for config in request["configs"]]
    timed = [(cost, run) for cost, run in measured if run]
    for (cost, _), time in zip(timed, costs.median_times_ms([run for _, run in timed])):
        cost["latency_ms"] = time
    return {"reloads": reloads, "costs": [cost for cost, _ in measured]}


def reload(path: str) -> FoundFault | None:
    try:
        model = model_in(read_checkpoint(path)).float().eval()
        with torch.no_grad():
            model(torch.rand(1, input_channels(model.yaml), SIZE, SIZE))
    except Exception as error:
        return Fault("reload", running_row(error), describe(error)).found_by("reload")
    return None


def measure(config: Config, size: int, batch: int) -> tuple[ModelCost, Callable[[], None] | None]:
    """Return every figure but the latency, and the pass to time for that."""
    cost = ModelCost(
        parameters=None,
        gflops=None,
        training_memory_mb=None,
        rows=[],
        threads=torch.get_num_threads(),
        errors=[],
        summary_gflops=None,
        summary_error="",
        latency_ms=None,
    )
    model = run = None
    with _noting_errors(cost):
        model = build(config).eval()
    if model is None:
        return cost, None
    cost["parameters"] = count_parameters(model)
    cost["rows"] = [{"shape": None, "parameters": count_parameters(layer), "gflops": None} for layer in model.model]
    with _noting_errors(cost):
        shapes, flops = shapes_and_flops(model, size)
        for row, shape in zip(cost["rows"], shapes):
            row["shape"] = shape[1:] if shape else None
        if flops:
            cost["gflops"] = sum(flops) / 1e9
            for row, count in zip(cost["rows"], flops):
                row["gflops"] = count / 1e9
        run = pass_to_time(model, size)
    with _noting_errors(cost):
        cost["training_memory_mb"] = costs.training_memory_mb(model, size, batch)
    cost["summary_gflops"], cost["summary_error"] = summary_gflops(model, size)
    return cost, run


@contextlib.contextmanager
def _noting_errors(cost: ModelCost) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cost["errors"].append(describe(error))


def shapes_and_flops(model: Any, size: int) -> tuple[list[Any], list[int] | None]:
    """Get both from one pass, which takes seconds for a large model."""
    counted = copy.deepcopy(model)
    shapes: list[Any] = []
    with after_each_row(counted.model, lambda _, output: shapes.append(list(getattr(output, "shape", ())))):
        flops = costs.flops_by_row(counted, size)
    return shapes or output_shapes(model, costs.sample_images(model, size)), flops


def pass_to_time(model: Any, size: int) -> Callable[[], None]:
    costs.fused_pass(model, SIZE)()  # a model that fails once fused must not spoil the timing of the others
    return costs.fused_pass(model, size)


def summary_gflops(model: Any, size: int) -> tuple[float | None, str]:
    """Return the figure that ultralytics prints or, where it prints none, the error that it hides."""
    hidden: list[str] = []
    try:
        thop = importlib.import_module("thop")
        get_flops, profile = importlib.import_module(load("nn.tasks").model_info.__module__).get_flops, thop.profile
    except (ImportError, AttributeError):
        return None, ""

    def watched(*arguments: Any, **keywords: Any) -> Any:
        try:
            return profile(*arguments, **keywords)
        except Exception as error:
            hidden.append(describe(error))
            raise

    with mock.patch.object(thop, "profile", watched):
        figure = get_flops(model, size)
    if figure:
        return figure, ""
    return None, hidden[-1] if hidden else ""
