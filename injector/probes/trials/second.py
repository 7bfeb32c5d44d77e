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
    return {"reloads": reloads, "costs": [cost(each, request["size"], request["batch"]) for each in request["configs"]]}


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

    shapes = attempt(lambda: output_shapes(model, costs.sample_images(model, size))) or [None] * len(model.model)
    flops = attempt(lambda: costs.flops_by_row(copy.deepcopy(model), size))
    return {
        "parameters": count_parameters(model),
        "gflops": flops and sum(flops) / 1e9,
        "latency_ms": attempt(lambda: costs.latency_ms(model, size)),
        "training_memory_mb": attempt(lambda: costs.training_memory_mb(model, size, batch)),
        "rows": [
            {"shape": shape and shape[1:], "parameters": count_parameters(layer), "gflops": flops and flops[at] / 1e9}
            for at, (layer, shape) in enumerate(zip(model.model, shapes))
        ],
        "threads": torch.get_num_threads(),
        "errors": errors,
        **summary_gflops(model, size),
    }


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
