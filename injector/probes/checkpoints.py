"""Read and write checkpoints in ultralytics' own form."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Iterator
from unittest import mock

import torch

from .models import kind_of
from .target import load


def read_checkpoint(path: str) -> dict[str, Any]:
    """Load through the target's own reader, which knows the older names of its classes."""
    tasks = load("nn.tasks")
    read = getattr(tasks, "torch_safe_load", lambda file: torch.load(file, map_location="cpu"))
    with _loading(path) as name:
        found = read(name)
    return dict(found[0] if isinstance(found, tuple) else found)


def open_to_predict(front_end: Any, path: str) -> Any:
    """Return what `YOLO(path)` gives, or `RTDETR(path)`."""
    with _loading(path) as name:
        return front_end(name)


@contextlib.contextmanager
def _loading(path: str) -> Iterator[str]:
    # Releases from before torch 2.6 count on its old default. One that asks for restricted loading still gets it.
    with mock.patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"), _under_a_plain_name(path) as name:
        yield name


@contextlib.contextmanager
def _under_a_plain_name(path: str) -> Iterator[str]:
    """Work beside a copy of a file, since ultralytics rewrites paths.

    It reads yolov5nu.pt for yolov5n.pt, drops apostrophes, and deletes a damaged file that has a stock name.
    """
    here = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(path, Path(folder, "checkpoint.pt"))
        os.chdir(folder)  # the folder's own path may hold an apostrophe
        try:
            yield "checkpoint.pt"
        finally:
            os.chdir(here)


def model_in(checkpoint: dict[str, Any]) -> Any:
    """Return the model that ultralytics would take: the averaged one, where a training has left both."""
    model = checkpoint.get("ema") or checkpoint.get("model")
    return getattr(model, "student_model", model)


def write_checkpoint(model: Any, path: str, **fields: Any) -> None:
    """Save a model as a finished training does: with nothing to resume from."""
    # Left out, the task is taken to be detection.
    model.task = kind_of(model.yaml).task
    arguments = {**fields.pop("train_args", {}), "task": model.task}
    finished = {"epoch": -1, "best_fitness": None, "ema": None, "updates": None, "optimizer": None}
    with Path(path).open("wb") as file:  # given a name, torch on Windows fails in a Chinese folder
        torch.save({**finished, "train_args": arguments, "model": model, "version": load().__version__, **fields}, file)
