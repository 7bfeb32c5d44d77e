"""Write each image with every model's heat and detections, one image at a time."""

from __future__ import annotations

import contextlib
import json
import time
from typing import Any, Iterator

import numpy as np
import torch

from ..messages.heatmap import HeatmapRequest, Look, Refused, Seen
from ..target import describe, load, place
from ..training.exit_with_parent import exit_with_parent
from .detector import Detector, Unusable
from .layers import NoMap
from .methods import FORMULAS
from .results import detections_in, picture_of

AHEAD = 24  # the images that may wait to be drawn; more would only fill the disk


class ModelRefused(Exception):
    def __init__(self, answer: Refused) -> None:
        self.answer = answer


def main(request: HeatmapRequest) -> Refused | None:
    exit_with_parent()
    load("nn.tasks")  # a checkout that does not import is no fault of a checkpoint
    try:
        detectors = []
        for index, model in enumerate(request["models"]):
            with _blaming(index):
                detectors.append(Detector(model, request))
        for number, image in enumerate(request["images"]):
            while (place().folder / f"{number - AHEAD}.json").exists():
                time.sleep(0.05)
            _write(number, _look(number, image, detectors, request))
    except ModelRefused as refused:
        return refused.answer
    return None


def _look(number: int, image: str, detectors: list[Detector], request: HeatmapRequest) -> Look:
    predictions = []
    for index, detector in enumerate(detectors):
        with _blaming(index):
            prediction = detector.predict(image)
        if not prediction:
            return Look(width=0, height=0, models=[])
        predictions.append(prediction)

    picture = picture_of(predictions[0].result, request["side"])
    heats, seen = [], []
    for index, (detector, prediction) in enumerate(zip(detectors, predictions)):
        with _blaming(index):
            heats.append(_as_bytes(detector.heat(prediction, FORMULAS[request["method"]], *picture.shape[:2])))
            found = detections_in(prediction.result)
        seen.append(Seen(detections=found, imgsz=detector.imgsz, rows=detector.layers.numbers, levels=detector.levels))
    np.savez(place().folder / f"{number}.npz", image=picture, heat=np.stack(heats))
    height, width = predictions[0].result.orig_shape[:2]
    return Look(width=width, height=height, models=seen)


def _as_bytes(heat: torch.Tensor) -> Any:
    """Scale a map so that its hottest point is 255. Zero stays zero."""
    hottest = float(heat.max())
    scaled = heat / hottest if 0 < hottest < float("inf") else torch.zeros_like(heat)
    return (255 * scaled).round().byte().numpy()


def _write(number: int, look: Look) -> None:
    unfinished = place().folder / "unfinished"
    unfinished.write_text(json.dumps(look), encoding="ascii")
    unfinished.replace(place().folder / f"{number}.json")


@contextlib.contextmanager
def _blaming(model: int) -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise ModelRefused(Refused(model=model, reason=error.reason, detail=error.detail)) from error
    except NoMap as error:
        raise ModelRefused(Refused(model=model, reason="row", detail=str(error))) from error
    except Exception as error:
        raise ModelRefused(Refused(model=model, reason="fails", detail=describe(error))) from error
