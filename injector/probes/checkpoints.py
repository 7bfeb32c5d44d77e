"""Read and write checkpoints in ultralytics' own form."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from .target import load


def read_checkpoint(path: str) -> dict[str, Any]:
    """Load through the target's own reader, which knows the older names of its classes."""
    tasks = load("nn.tasks")
    found = tasks.torch_safe_load(path) if hasattr(tasks, "torch_safe_load") else torch.load(path, map_location="cpu")
    return dict(found[0] if isinstance(found, tuple) else found)


def model_in(checkpoint: dict[str, Any]) -> Any:
    """Return the model that ultralytics would take: the averaged one, where a training has left both."""
    model = checkpoint.get("ema") or checkpoint.get("model")
    return getattr(model, "student_model", model)


def write_checkpoint(model: Any, path: str, **fields: Any) -> None:
    """Save a model as a finished training does: with nothing to resume from."""
    finished = {"epoch": -1, **dict.fromkeys(("best_fitness", "ema", "updates", "optimizer")), "train_args": {}}
    with Path(path).open("wb") as file:  # given a name, torch on Windows fails in a Chinese folder
        torch.save({**finished, "model": model, "version": load().__version__, **fields}, file)
