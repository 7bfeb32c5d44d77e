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

from ..messages import Config
from ..messages.training import BuiltModel, PreflightAnswer, PreflightRequest, SplitFacts
from ..models import kind_of
from ..target import load, place
from . import fingerprints
from .exit_with_parent import exit_with_parent
from .freezing import frozen_by_number, frozen_like
from .learning_rates import rates_depend_on_numbers
from .scoring import BOX_TASKS, CLASS_METRICS, labelled_classes
from .trainers import make_trainer, new_model, plain_loader, resets_weights

EXAMPLES = 4


def main(request: PreflightRequest) -> PreflightAnswer:
    exit_with_parent()
    configs = request["configs"]
    gpus = torch.cuda.device_count()  # first: old releases hide the GPUs once they are asked for the CPU
    if not hasattr(load("nn.tasks"), "guess_model_task"):
        return {"outcome": "too old"}
    kinds = [kind_of(config) for config in configs]
    task = kinds[0].task
    if any(kind.task != task for kind in kinds):
        return {"outcome": "tasks differ", "tasks": [kind.task for kind in kinds]}

    # Merely making a trainer would open a run in W&B, ClearML and their like.
    _engine(kinds[0].trainer_class).callbacks.add_integration_callbacks = lambda _: None
    arguments = {**request["arguments"], "data": request["data"], "device": "cpu"}
    trainers: dict[type, Any] = {}  # more than one where, say, RT-DETR is compared with YOLO

    def trainer_of(config: Config) -> Any:
        kind = kind_of(config).trainer_class
        if kind not in trainers:
            trainers[kind] = make_trainer("preflight.yaml", config, arguments, place().folder)
        return trainers[kind]

    trainer = trainer_of(configs[0])
    is_freezing = getattr(trainer.args, "freeze", None)
    baseline = new_model(trainer_of(request["baseline"]), request["baseline"]) if is_freezing else None
    effective = json.loads(json.dumps(vars(trainer.args), default=str))
    trainer.args.cache = False  # each image is read only once here
    if isinstance(trainer.args.imgsz, list):  # the trainer does the same, but only when the training starts
        trainer.args.imgsz = max(trainer.args.imgsz)
    skipped = _SkippedImages()
    logging.getLogger(place().package.name).addHandler(skipped)
    splits = {split: _split(trainer, split) for split in ("train", "val", "test") if trainer.data.get(split)}
    images = splits["train"]["images"] if splits["train"]["usable"] else 0
    return {
        "outcome": "ready",
        "task": task,
        "gpus": gpus,
        "mps": hasattr(torch.backends, "mps") and torch.backends.mps.is_available(),
        "lacks_evaluator": task in BOX_TASKS and not importlib.util.find_spec("faster_coco_eval"),
        "versions": {"ultralytics": load().__version__, "torch": str(torch.__version__)},
        "weights": _fetch(request["weights"], trainer) if request["weights"] else None,
        "arguments": effective,
        "names": [str(name) for name in trainer.data["names"].values()],
        "splits": splits,
        "skipped": skipped.lines,
        "models": [_examine(trainer_of(config), config, baseline, request, images) for config in configs],
    }


def _examine(trainer: Any, config: Config, baseline: Any, request: PreflightRequest, images: int) -> BuiltModel:
    model = new_model(trainer, config)
    built: BuiltModel = {
        "config": model.yaml,
        "hashes": fingerprints.model_hashes(model),
        "classes": fingerprints.classes_used(model, place().package),
        "stride": int(model.stride.max()),
        "frozen": [],
        "audit": None,
    }
    freeze = getattr(trainer.args, "freeze", None)
    if freeze:
        built["frozen"] = frozen_like(baseline, model, freeze, request["hosts"])
    if request["audit"]:
        built["audit"] = {
            "other_learning_rates": rates_depend_on_numbers(trainer, model, request["baseline_head"], images),
            "resets_weights": bool(request["weights"]) and resets_weights(trainer, model),
            "frozen": frozen_by_number(model, freeze),
        }
    return built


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


def _split(trainer: Any, split: str) -> SplitFacts:
    try:
        if split == "train":
            dataset = trainer.get_dataloader(trainer.data[split], trainer.batch_size, rank=-1, mode="train").dataset
        else:
            dataset = plain_loader(trainer, split).dataset
    except Exception as error:  # the caller knows whether it needs this split
        return {"usable": False, "fault": " ".join(str(error.__cause__ or error).split())[:300]}
    if trainer.args.task in CLASS_METRICS:
        classes = labelled_classes(dataset)
        if not classes:
            return {"usable": False, "fault": "none of its images has a label"}
        if classes[-1] >= trainer.data["nc"]:
            fault = f"a label has class {classes[-1]}, but only {trainer.data['nc']} classes are named"
            return {"usable": False, "fault": fault}
    hashes = fingerprints.split_hashes(dataset)
    return {"usable": True, "images": len(dataset), "hashes": hashes, "examples": _examples(dataset)}


def _examples(dataset: Any) -> list[str]:
    """Take them at even steps by name, since neighbours are often frames of one video."""
    files = sorted(label["im_file"] for label in getattr(dataset, "labels", []) if len(label.get("cls", ())))
    return [str(Path(file).absolute()) for file in files[:: max(len(files) // EXAMPLES, 1)][:EXAMPLES]]


class _SkippedImages(logging.Handler):
    """ultralytics drops an image with a bad label, and says so only in its log."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines += [line for line in record.getMessage().splitlines() if "ignoring corrupt" in line]
