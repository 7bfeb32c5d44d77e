"""Build some models and run each on an image of the usual size, until one of them works."""

from __future__ import annotations

import contextlib
from typing import Any

import torch

from .limits import limit_memory
from .messages.trial_run import USUAL_SIZE, Candidate, Ran, TrialRunRequest
from .models import build, input_channels, output_shapes
from .stray_layers import refusing_stray_layers
from .target import describe, load
from .trials.faults import running_row


def main(request: TrialRunRequest) -> list[Ran]:
    load("nn.tasks")  # if this fails, there is no answer at all
    torch.set_num_threads(1)
    limit_memory()
    answers = []
    for candidate in request["candidates"]:
        answers.append(_run(candidate))
        if not answers[-1].get("error"):
            break
    return answers


def _run(candidate: Candidate) -> Ran:
    model, channels = None, input_channels(candidate["config"])
    try:
        model = build(candidate["config"]).eval()
        with refusing_stray_layers(model):
            shapes = output_shapes(model, torch.rand(1, channels, USUAL_SIZE, USUAL_SIZE))
    except Exception as error:
        return {"error": describe(error), "row": running_row(error), "built": model is not None}
    for row, (shape, stride) in enumerate(zip(shapes, candidate["strides"])):
        side = USUAL_SIZE / stride if stride else None
        if shape and side and side.is_integer() and shape[2:] != [side, side]:
            wrong = f"its map has the size {shape[2:]}, and must have the size {[int(side)] * 2}"
            return {"error": wrong, "row": row, "built": True}
    step = max([32, *(round(USUAL_SIZE / shape[2]) for shape in shapes if shape and len(shape) == 4)])
    if candidate["validates_on_rectangles"]:
        height = (USUAL_SIZE // step | 1) * step  # validation pads images to odd multiples of the stride too
        width = height + 2 * step
        try:
            output_shapes(model, torch.rand(1, channels, height, width))
        except Exception as error:
            return {"error": describe(error), "row": running_row(error), "built": True, "rectangle": [height, width]}
    return {"least_size": _least_size(model, channels, step)}


def _least_size(model: Any, channels: int, step: int) -> int | None:
    for size in range(step, USUAL_SIZE, step):
        with contextlib.suppress(Exception):
            output_shapes(model, torch.rand(1, channels, size, size))
            return size if size > step else None
    return USUAL_SIZE
