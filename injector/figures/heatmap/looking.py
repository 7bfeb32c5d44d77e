"""Run the models on the images, and hand over each image as soon as it is done."""

import json
import time
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.figures.heatmap.checkpoints import add_command
from yoloinject.probe_process import Failed
from yoloinject.probe_runner import ProbeFailure, started
from yoloinject.probes.messages.heatmap import HEATMAP, HeatmapRequest, Look, Reason, Refused

REFUSALS: dict[Reason, tuple[str, str]] = {
    "unreadable": (
        "{file} cannot be loaded in this checkout: {detail}",
        "If a module is missing, run `{add}`. Or name the checkout that trained it with --target.",
    ),
    "task": (
        "{file} is a {detail} model, so it has no detections to explain",
        "heatmap takes detect, segment, pose and obb models.",
    ),
    "row": ("row {detail} of {file} gives no feature map", "Choose another row with --layer."),
    "fails": ("{file} cannot be run: {detail}", "Check --device and --imgsz, and that `yolo predict` works with it."),
}
NAMES_SHOWN = 20


@dataclass(frozen=True)
class Row:
    """One image, and what each model makes of it."""

    path: Path
    look: Look
    image: NDArray[np.uint8]  # height, width, RGB
    heat: NDArray[np.uint8]  # model, height, width; 255 at each model's hottest point


def look_at(request: HeatmapRequest, checkout: Checkout, python: Path) -> Generator[Row | Path, None, None]:
    """Yield a row for each image, or only its path if it cannot be read."""
    with started(HEATMAP, request, checkout.package, python) as process:
        answer = None
        for number, image in enumerate(map(Path, request["images"])):
            done = process.folder / f"{number}.json"
            while not done.exists():
                if isinstance(answer, Failed):
                    raise ProbeFailure(answer.error, python)
                if answer:
                    raise _refusal(answer, request, checkout)
                time.sleep(0.02)
                answer = process.poll()
            yield _take(done, image)


def _take(done: Path, image: Path) -> Row | Path:
    look: Look = json.loads(done.read_bytes())
    done.unlink()
    if not look["models"]:
        return image
    with np.load(done.with_suffix(".npz")) as arrays:
        row = Row(image, look, arrays["image"], arrays["heat"])
    done.with_suffix(".npz").unlink()
    return row


def _refusal(answer: Refused, request: HeatmapRequest, checkout: Checkout) -> Refusal:
    path = Path(request["models"][answer["model"]]["checkpoint"])
    if answer["reason"] == "class":
        word, *names = answer["detail"].split("\n")
        known = [f"{number} {name}" for number, name in enumerate(names)]
        listed = ", ".join([*known[:NAMES_SHOWN], "..."] if len(known) > NAMES_SHOWN else known)
        return Refusal(f"{shown(path)} has no class {word!r}", did_you_mean(word, names) or f"It has: {listed}.")
    cause, cure = REFUSALS[answer["reason"]]
    words = {"file": shown(path), "detail": answer["detail"], "add": add_command(checkout, path)}
    return Refusal(cause.format(**words), cure.format(**words))
