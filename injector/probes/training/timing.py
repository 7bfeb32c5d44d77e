"""Measure what each model of a study costs, with all of them on one device."""

from __future__ import annotations

import platform
import statistics
import sys

import torch

from ..costs import gflops, latency_ms, training_memory_mb
from ..messages.training import TimedModel, TimingAnswer, TimingRequest
from ..models import build, count_parameters
from ..target import load
from .exit_with_parent import exit_with_parent

ROUNDS = 7
SECONDS = 0.3  # for each model in each round


def main(request: TimingRequest) -> TimingAnswer:
    exit_with_parent()
    torch_utils = sys.modules[load("nn.tasks").initialize_weights.__module__]  # it has moved between releases
    device = torch_utils.select_device(request["device"])
    models = [build(config, config.get("nc")).to(device) for config in request["configs"]]
    size = request["imgsz"]
    # The models take turns, so that a device that warms up or slows down does so for all of them.
    rounds = [[latency_ms(model, size, SECONDS) for model in models] for _ in range(ROUNDS)]
    timed: list[TimedModel] = [
        {
            "parameters": count_parameters(model),
            "gflops": gflops(model, size),
            "latency_ms": statistics.median(times),
            "training_memory_mb": training_memory_mb(model, size, request["batch"]),
        }
        for model, times in zip(models, zip(*rounds))
    ]
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        name = getattr(torch_utils, "get_cpu_info", platform.processor)()
        name += f" ({device.type}, threads={torch.get_num_threads()})"
    return {"models": timed, "conditions": f"imgsz={size} on {name}"}
