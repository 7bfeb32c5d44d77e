"""Set up the target's own trainer for a parsed yaml."""

from __future__ import annotations

import copy
import sys
from pathlib import Path
from typing import Any

from ..target import load

# Heads that need another front end than YOLO, where the target has it.
FRONT_ENDS = (("rtdetr", "RTDETR"), ("v10", "YOLOv10"), ("world", "YOLOWorld"), ("yoloe", "YOLOE"))


def task_of(config: dict[str, Any]) -> str:
    return str(load("nn.tasks").guess_model_task(config) or "detect")  # it has no answer for RT-DETR


def trainer_class(config: dict[str, Any]) -> Any:
    package, head = load(), str(config["head"][-1][2]).lower()
    name = next((name for word, name in FRONT_ENDS if word in head and hasattr(package, name)), "YOLO")
    front_end = getattr(package, name)
    if hasattr(front_end, "task_map"):
        return front_end.task_map.fget(None)[task_of(config)]["trainer"]
    return sys.modules[front_end.__module__].TASK_MAP[task_of(config)][1]  # early 8.0


def make_trainer(name: str, config: dict[str, Any], arguments: dict[str, Any], folder: Path) -> Any:
    """Return a trainer that holds a new model of exactly this config, and writes into `folder`."""
    place = {"project": str(folder.parent), "name": folder.name, "exist_ok": True}
    overrides = {**arguments, **place, "model": f"{name}.yaml", "task": task_of(config), "mode": "train"}
    trainer = trainer_class(config)(overrides=overrides)
    # Given a path instead, ultralytics would take the scale from its name, and might open another file.
    trainer.model = new_model(trainer, config)
    return trainer


def new_model(trainer: Any, config: dict[str, Any], weights: Any = None) -> Any:
    """Build a model with the data set's classes, channels and keypoints."""
    return trainer.get_model(cfg=copy.deepcopy(config), weights=weights, verbose=False)


def plain_loader(trainer: Any, split: str) -> Any:
    """Load a split without augmentation, as the trainer does for validation."""
    return trainer.get_dataloader(trainer.data[split], batch_size=trainer.batch_size, rank=-1, mode="val")
