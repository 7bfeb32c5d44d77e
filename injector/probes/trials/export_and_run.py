"""`check`'s third probe: export each model as a user would, run the result, and compare it with torch.

The verdict comes from the whole model, untouched. Only if that is wrong are its first rows exported, to find the row.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from ..messages import Config
from ..messages.trials import ExportJob, ExportOutcome, ExportRequest, Format
from ..models import build, input_channels, kind_of
from ..row_hooks import after_each_row
from ..tensors import maps_in
from .exporter import NotExported, export, scratch_folder
from .fresh_weights import open_gates, taking_statistics
from .output_compare import Outputs, first_wrong_output, outputs_in_torch

IMAGES = 3  # an output must differ on each: rounding can tip a hard threshold, but not time after time
RUNTIME_SECONDS = 300
SAME = ExportOutcome(verdict="same", row=None, detail="")


def main(request: ExportRequest) -> list[ExportOutcome]:
    return [export_and_run(job) for job in request["jobs"]]


def export_and_run(job: ExportJob) -> ExportOutcome:
    torch.manual_seed(0)
    images = _images(input_channels(job["config"]), job["size"])
    model = _lively_model(job["config"], images)
    attempt = functools.partial(_attempt, model, images, job["format"])
    outcome = attempt(rows=None)
    if outcome["verdict"] == "same":
        return outcome
    if outcome["verdict"] != "values":
        control = attempt(rows=0)
        if control["verdict"] != "same":
            return {"verdict": "untestable", "row": None, "detail": f"no model exports here: {control['detail']}"}

    # Bisect on the number of rows. Where all but the head run, one attempt shows which of them differs.
    sound, faulty = 0, len(model.model)
    rows = faulty - 1
    while faulty - sound > 1:
        found = attempt(rows=rows)
        if found["verdict"] == "values":
            return found
        if found["verdict"] == "same":
            sound = rows
        else:
            faulty, outcome = rows, found
        rows = (sound + faulty) // 2
    return {"verdict": outcome["verdict"], "row": faulty - 1, "detail": outcome["detail"]}


def _lively_model(config: Config, images: torch.Tensor) -> Any:
    """Build the model so that, as after training, every row has a say in the output."""
    model = build(config).eval()
    model.task = kind_of(config).task
    open_gates(model)
    for name, parameter in model.model[-1].named_parameters():
        if name.endswith("bias"):
            parameter.data.clamp_(-1, 1)  # class scores start so near zero that they hardly move
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d) and module.affine:
            # Around its bend, an activation magnifies outliers from row to row, until many scores tie at 1.
            module.bias.data += 1
    # If the model does not run at this size, the exporter meets that error too, and its row is found.
    with contextlib.suppress(Exception), taking_statistics(model), torch.no_grad():
        model(images.clone())
    return model


def _images(channels: int, size: int) -> torch.Tensor:
    """Return noise with both coarse and fine detail."""
    coarse = nn.functional.interpolate(torch.rand(IMAGES, channels, size // 16, size // 16), size=(size, size))
    images: torch.Tensor = (coarse + torch.rand(IMAGES, channels, size, size)) / 2
    return images


def _attempt(model: Any, images: torch.Tensor, format: Format, rows: int | None) -> ExportOutcome:
    """Export and run so many of the model's rows, or the whole model."""
    subject = copy.deepcopy(model) if rows is None else _first_rows(model, rows)
    with scratch_folder():
        try:
            path, prepared = export(subject, format, images.shape[-1], whole=rows is None)
        except NotExported as error:
            return {"verdict": "export", "row": None, "detail": str(error)}
        try:
            found = _run(format, path, images)
        except _NotRun as error:
            return {"verdict": "load", "row": None, "detail": str(error)}
    expected = outputs_in_torch(prepared, images)
    if len(found[0]) != len(expected[0]):
        return {"verdict": "load", "row": None, "detail": f"it has {len(found[0])} outputs, not {len(expected[0])}"}
    wrong = first_wrong_output(prepared, images, expected, found)
    if wrong is None:
        return SAME
    return {"verdict": "values", "row": None if rows is None else prepared.output_rows[wrong], "detail": ""}


class _Enough(Exception):
    """Ends a forward pass early."""


def _first_rows(model: Any, count: int) -> Any:
    """Return a copy that runs only so many rows, and returns the map of each. `output_rows` says whose they are."""
    whole_forward = type(model).forward

    def forward(self: Any, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # Two outputs that no row has a part in, since the exporter names up to two.
        outputs = [images.sigmoid(), images.tanh()]
        self.output_rows = [0, 0]

        def keep(index: int, output: Any) -> None:
            for found in maps_in(output):
                if not any(found is each for each in (images, *outputs)):
                    outputs.append(found)
                    self.output_rows.append(index)
            if index == count - 1:
                raise _Enough

        if count:
            with after_each_row(self.model, keep), contextlib.suppress(_Enough):
                whole_forward(self, images)
        return tuple(outputs)

    partial = copy.deepcopy(model)
    partial.__class__ = type(type(model).__name__, (type(model),), {"forward": forward})
    return partial


class _NotRun(Exception):
    """The runtime gave no outputs."""


def _run(format: Format, path: str, images: torch.Tensor) -> Outputs:
    """Return the runtime's outputs for each image."""
    np.save("images.npy", images.numpy())
    command = [sys.executable, "-W", "ignore", str(Path(__file__).with_name("runtimes.py")), format, path]
    try:
        ended = subprocess.run(command, capture_output=True, timeout=RUNTIME_SECONDS)
    except subprocess.TimeoutExpired:
        raise _NotRun(f"it gives no answer within {RUNTIME_SECONDS} s") from None
    if ended.returncode:
        said = " ".join(ended.stderr.decode(errors="replace").split())[:300].rstrip(".")
        raise _NotRun(said if ended.returncode == 1 else f"the runtime crashes with status {ended.returncode}")
    outputs = []
    for number in range(len(images)):
        with np.load(f"outputs-{number}.npz") as arrays:
            outputs.append([torch.from_numpy(arrays[name]) for name in arrays.files])
    return outputs
