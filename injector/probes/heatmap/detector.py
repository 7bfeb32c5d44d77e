"""One checkpoint: its detections from ultralytics' own `predict`, and the heat behind them."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
import torch

from ..checkpoints import model_in, open_to_predict, read_checkpoint
from ..messages.heatmap import TASKS, HeatmapRequest, HeatModel, Reason
from ..models import input_channels, kind_of
from ..row_hooks import replacing_inputs
from ..target import describe
from .layers import Layers
from .letterbox import Window, onto_image, window_of
from .methods import Formula
from .results import boxes_of
from .scores import sum_of_logits

DEFAULT_SIZE = 640


class Unusable(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


class Prediction(NamedTuple):
    result: Any  # ultralytics' own
    images: torch.Tensor  # what the network was given


class Detector:
    def __init__(self, model: HeatModel, request: HeatmapRequest) -> None:
        self.front_end, trained_at = _open(model["checkpoint"])
        self.options = {
            "imgsz": request["imgsz"] or trained_at,
            "conf": request["conf"],
            "classes": _class_numbers(self.front_end.names, request["classes"]) or None,
            "device": request["device"],
            "save": False,
            "verbose": False,
        }
        # The first call sets the predictor up. It fuses the network, and chooses the branch of the head.
        self.channels = input_channels(self.front_end.model.yaml)
        self.front_end.predict(self._white(64, 64), **self.options)
        self.network = self.front_end.predictor.model.model
        self.imgsz = int(max(self.front_end.predictor.imgsz))
        self.layers = Layers(self.network, model["rows"])
        self.levels = self.layers.levels(self.channels, self.imgsz)
        self._window = functools.lru_cache(maxsize=None)(self._find_window)

    def predict(self, source: Any) -> Prediction | None:
        """Return None if ultralytics cannot read the image."""
        given: list[torch.Tensor] = []

        def note(images: torch.Tensor) -> torch.Tensor:
            given.append(images)
            return images

        try:
            with replacing_inputs([self.network], note):
                results = self.front_end.predict(source, **self.options)
        except Exception:
            if given:  # so the image was read
                raise
            return None
        return Prediction(results[0], given[-1].clone()) if results else None

    def heat(self, prediction: Prediction, formula: Formula, height: int, width: int) -> torch.Tensor:
        """Return the sum of the layers' heat on the image, at this size. Without a detection there is none."""
        total, boxes = torch.zeros(height, width), boxes_of(prediction.result)
        if not len(boxes):
            return total
        if formula.needs_gradient:
            score = functools.partial(sum_of_logits, classes=boxes.cls.long(), confidences=boxes.conf)
            heats = [formula.heat(*pair) for pair in self.layers.maps_and_gradients(prediction.images, score)]
        else:
            heats = [formula.heat(maps) for maps in self.layers.maps(prediction.images)]
        window = self._window(*prediction.result.orig_shape[:2])
        for heat in heats:
            total += onto_image(heat.float().cpu(), window, height, width)
        return total

    def _find_window(self, height: int, width: int) -> Window:
        prediction = self.predict(self._white(height, width))
        assert prediction, "an array needs no reading"
        return window_of(prediction.images)

    def _white(self, height: int, width: int) -> Any:
        return np.full((height, width, self.channels), 255, np.uint8)


def _open(path: str) -> tuple[Any, Any]:
    """Return what `YOLO(path)` gives, and the image size of its training."""
    try:
        checkpoint = read_checkpoint(path)
    except Exception as error:
        raise Unusable("unreadable", describe(error)) from error
    kind = kind_of(model_in(checkpoint).yaml)
    if kind.task not in TASKS:
        raise Unusable("task", kind.task)
    return open_to_predict(kind.front_end, path), dict(checkpoint.get("train_args") or {}).get("imgsz") or DEFAULT_SIZE


def _class_numbers(names: Any, words: list[str]) -> list[int]:
    """A name wins over a number, since a class may be called `7`."""
    names = names if isinstance(names, dict) else dict(enumerate(names))
    known = {str(number): number for number in names}
    known.update({str(name).lower(): number for number, name in names.items()})
    known.update({str(name): number for number, name in names.items()})
    numbers = []
    for word in words:
        for part in [word] if word in known else word.replace("，", ",").split(","):
            number = known.get(part.strip(), known.get(part.strip().lower()))
            if number is None:
                raise Unusable("class", "\n".join([part, *map(str, names.values())]))
            numbers.append(number)
    return numbers
