"""The second of `check`'s two processes: load what the first one saved, and measure costs."""

from __future__ import annotations

import copy
import importlib
from typing import Any, Callable
from unittest import mock

import torch

from .. import costs
from ..checkpoints import model_in, read_checkpoint
from ..models import build, count_parameters, input_channels, output_shapes
from ..target import describe, load
from .building import SIZE
from .faults import running_row


def main(request: dict[str, Any]) -> dict[str, Any]:
    # Every checkpoint comes first: building a model may define the very class that one of them lacks.
    reloads = [reload(path) for path in request["checkpoints"]]
    found = [cost(config, request["size"], request["batch"]) for config in request["configs"]]
    passes = {at: run for at, each in enumerate(found) if (run := each.pop("pass", None))}
    times = dict(zip(passes, costs.median_times_ms(list(passes.values()))))
    found = [{**each, "latency_ms": times.get(at)} for at, each in enumerate(found)]
    return {"reloads": reloads, "costs": found}


def reload(path: str) -> dict[str, Any] | None:
    try:
        model = model_in(read_checkpoint(path)).float().eval()
        with torch.no_grad():
            model(torch.rand(1, input_channels(model.yaml), SIZE, SIZE))
    except Exception as error:
        return {"row": running_row(error), "detail": describe(error)}
    return None


def cost(config: dict[str, Any], size: int, batch: int) -> dict[str, Any]:
    try:
        model = build(config).eval()
    except Exception as error:
        return {"errors": [describe(error)]}
    errors: list[str] = []

    def attempt(measure: Callable[[], Any]) -> Any:
        try:
            return measure()
        except Exception as error:
            errors.append(describe(error))
            return None

    shapes, flops = attempt(lambda: shapes_and_flops(model, size)) or ([None] * len(model.model), None)
    return {
        "parameters": count_parameters(model),
        "gflops": flops and sum(flops) / 1e9,
        "pass": None if errors else attempt(lambda: pass_to_time(model, size)),
        "training_memory_mb": attempt(lambda: costs.training_memory_mb(model, size, batch)),
        "rows": [
            {"shape": shape and shape[1:], "parameters": count_parameters(layer), "gflops": flops and flops[at] / 1e9}
            for at, (layer, shape) in enumerate(zip(model.model, shapes))
        ],
        "threads": torch.get_num_threads(),
        "errors": errors,
        **summary_gflops(model, size),
    }


def shapes_and_flops(model: Any, size: int) -> tuple[list[Any], list[int] | None]:
    """Get both from one pass, which takes seconds for a large model."""
    counted = copy.deepcopy(model)
    shapes: list[Any] = []
    for layer in counted.model:
        layer.register_forward_hook(lambda _, __, output: shapes.append(list(getattr(output, "shape", ())) or None))
    flops = costs.flops_by_row(counted, size)
    return shapes or output_shapes(model, costs.sample_images(model, size)), flops


def pass_to_time(model: Any, size: int) -> Callable[[], None]:
    costs.fused_pass(model, SIZE)()  # a model that fails once fused must not spoil the timing of the others
    return costs.fused_pass(model, size)


def summary_gflops(model: Any, size: int) -> dict[str, Any]:
    """Return the figure that ultralytics prints or, where it prints none, the error that it hides."""
    hidden: list[str] = []
    try:
        thop = importlib.import_module("thop")
        get_flops, profile = importlib.import_module(load("nn.tasks").model_info.__module__).get_flops, thop.profile
    except (ImportError, AttributeError):
        return {}

    def watched(*arguments: Any, **keywords: Any) -> Any:
        try:
            return profile(*arguments, **keywords)
        except Exception as error:
            hidden.append(describe(error))
            raise

    with mock.patch.object(thop, "profile", watched):
        figure = get_flops(model, size)
    return {"summary_gflops": figure or None, "summary_error": "" if figure or not hidden else hidden[-1]}
