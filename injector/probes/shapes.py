"""Run some models on one image, and note the shapes that each row gives. One that fails does not stop the others."""

from __future__ import annotations

from typing import Any

import torch

from .checkpoints import model_in, read_checkpoint
from .messages import Config
from .messages.shapes import ModelShapes, ModelToRun, RowOutput, ShapesRequest
from .models import build, input_channels
from .row_hooks import after_each_row
from .target import describe, load
from .tensors import tensors_in


def main(request: ShapesRequest) -> list[ModelShapes]:
    torch.set_num_threads(1)  # on a busy machine, threads that wait for each other cost more than the work
    load("nn.tasks")  # a checkout that does not import is not the fault of a model
    return [_shapes(each, request["size"]) for each in request["models"]]


def _shapes(wanted: ModelToRun, size: int) -> ModelShapes:
    image = [input_channels(wanted["config"]), size, size]
    try:
        file = wanted["checkpoint"]
        model = model_in(read_checkpoint(file)) if file else build(_without_downloads(wanted["config"]))
        return {"image": image, "rows": _run(model.float().eval(), torch.zeros(1, *image)), "error": None}
    except Exception as error:
        return {"image": image, "rows": [], "error": describe(error)}


def _without_downloads(config: Config) -> Config:
    """A TorchVision row fetches the weights that its third argument names. Shapes do not depend on them."""
    for row in config["backbone"] + config["head"]:
        if row[2] == "TorchVision":
            row[3][2:3] = [None]
    return config


def _run(model: Any, images: torch.Tensor) -> list[RowOutput]:
    rows: list[RowOutput] = [{"shapes": [], "is_list": False} for _ in model.model]

    def note(index: int, output: Any) -> None:
        if index == len(rows) - 1 and isinstance(output, tuple):
            output = output[0]  # after its predictions, a head gives the raw maps for the loss
        shapes = [list(each.shape[1:]) for each in tensors_in(output)]
        rows[index] = {"shapes": shapes, "is_list": not isinstance(output, torch.Tensor)}

    with after_each_row(model.model, note), torch.no_grad():
        model(images)
    return rows
