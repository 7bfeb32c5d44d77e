"""Before any training: try the arguments, read the data set and build the models, all as the trainer will."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import logging
import sys
from pathlib import Path
from typing import Any

import torch

from ..target import load, place
from . import fingerprints
from .lifeline import die_with
from .scoring import BOX_TASKS, CLASS_METRICS, labelled_classes
from .trainers import make_trainer, new_model, plain_loader, task_of, trainer_class


def main(request: dict[str, Any]) -> dict[str, Any]:
    die_with(place().owner)
    package, configs = place().package, request["configs"]
    gpus = torch.cuda.device_count()  # first: old releases hide the GPUs once they are asked for the CPU
    if not hasattr(load("nn.tasks"), "guess_model_task"):
        return {"too_old": True}
    tasks = [task_of(config) for config in configs]
    if len(set(tasks)) > 1:
        return {"tasks": tasks}
    # Merely making a trainer would open a run in W&B, ClearML and their like.
    _engine(trainer_class(configs[0])).callbacks.add_integration_callbacks = lambda _: None
    arguments = {**request["arguments"], "data": request["data"], "device": "cpu"}
    trainer = make_trainer("survey", configs[0], arguments, place().folder)
    effective = dict(vars(trainer.args))
    trainer.args.cache = False  # each image is read only once here
    skipped = _SkippedImages()
    logging.getLogger(package.name).addHandler(skipped)
    models = [new_model(trainer, config) for config in configs]
    return {
        "tasks": tasks,
        "gpus": gpus,
        "mps": hasattr(torch.backends, "mps") and torch.backends.mps.is_available(),
        "lacks_evaluator": tasks[0] in BOX_TASKS and not importlib.util.find_spec("faster_coco_eval"),
        "versions": {"ultralytics": load().__version__, "torch": str(torch.__version__)},
        "code": fingerprints.training_code(package),
        "weights": request["weights"] and _fetch(request["weights"], trainer),
        "arguments": json.loads(json.dumps(effective, default=str)),
        "names": [str(name) for name in trainer.data["names"].values()],
        "splits": {split: _split(trainer, split) for split in ("train", "val", "test") if trainer.data.get(split)},
        "skipped": skipped.lines,
        "models": [{"config": model.yaml, "sources": fingerprints.model_sources(model, package)} for model in models],
    }


def _engine(trainer: type) -> Any:
    """Return the module of the base trainer, which has moved between releases."""
    return sys.modules[next(kind for kind in trainer.__mro__ if kind.__name__ == "BaseTrainer").__module__]


def _fetch(weights: str, trainer: Any) -> str | None:
    """Return the path of a checkpoint. ultralytics downloads its own, as it would for `yolo train`."""
    if not Path(weights).is_file():
        utilities = _engine(type(trainer)).callbacks.__name__.rpartition(".")[0]
        with contextlib.suppress(Exception):
            weights = importlib.import_module(f"{utilities}.downloads").attempt_download_asset(weights)
    return str(Path(weights).absolute()) if Path(weights).is_file() else None


def _split(trainer: Any, split: str) -> dict[str, Any]:
    try:
        if split == "train":
            dataset = trainer.get_dataloader(trainer.data[split], trainer.batch_size, rank=-1, mode="train").dataset
        else:
            dataset = plain_loader(trainer, split).dataset
    except Exception as error:  # the caller knows whether it needs this split
        return {"fault": " ".join(str(error.__cause__ or error).split())[:300]}
    if trainer.args.task in CLASS_METRICS:
        classes = labelled_classes(dataset)
        if not classes:
            return {"fault": "none of its images has a label"}
        if classes[-1] >= trainer.data["nc"]:
            return {"fault": f"a label has class {classes[-1]}, but only {trainer.data['nc']} classes are named"}
    return {"images": len(dataset), "hash": fingerprints.images_and_labels(dataset)}


class _SkippedImages(logging.Handler):
    """ultralytics drops an image with a bad label, and says so only in its log."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines += [line for line in record.getMessage().splitlines() if "ignoring corrupt" in line]
