"""Score a trained checkpoint on a split, with the trainer's own validator."""

from __future__ import annotations

import copy
from typing import Any

from ..messages.training import Scores

BOX_TASKS = ("detect", "segment", "pose")  # COCO has no rules for rotated boxes
CLASS_METRICS = {"detect": "box", "obb": "box", "segment": "seg", "pose": "pose"}


def score(trainer: Any, split: str, loader: Any) -> Scores:
    task = trainer.args.task
    validator = trainer.get_validator()
    if validator.args.data is None:  # the first classification trainers give their validator no arguments
        validator.args = copy.copy(trainer.args)
    validator.dataloader, validator.args.split, validator.args.plots = loader, split, False
    if task in BOX_TASKS:
        from .sizes import Boxes

        boxes = Boxes()
        boxes.listen(validator)
    results = validator(model=trainer.best if trainer.best.exists() else trainer.last)
    return {
        "metrics": metrics_among(results),
        "sizes": boxes.ap_by_size() if task in BOX_TASKS else {},
        "classes": _ap_by_class(validator, CLASS_METRICS[task]) if task in CLASS_METRICS else {},
    }


def metrics_among(results: dict[str, Any]) -> dict[str, float]:
    """Pick the metrics out of a validation's results. Sizes are scored here in the same way for every release."""
    names = (name for name in results if name.startswith("metrics/") and not name.startswith("metrics/mAP_"))
    return {name.partition("/")[2]: float(results[name]) for name in names}


def labelled_classes(dataset: Any) -> list[int]:
    return sorted({int(label) for image in dataset.labels for label in image["cls"].flatten()})


def _ap_by_class(validator: Any, kind: str) -> dict[str, float]:
    """Key by the class's number, since names may repeat. Old releases list no class when nothing was found."""
    metric = getattr(validator.metrics, kind)
    found = {int(label): float(ap) for label, ap in zip(metric.ap_class_index, metric.ap)}
    return {str(label): found.get(label, 0.0) for label in labelled_classes(validator.dataloader.dataset)}
