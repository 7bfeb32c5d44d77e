"""How much of the heat lies on labelled objects: `python -m benchmarks.heatmaps DIR [IMAGES]`.

DIR is the folder of `benchmarks.bccd_study`. This prints the table in docs/figures.md. It also tries the methods that
`heatmap` does not offer.
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from tabulate import tabulate

from yoloinject.probes import offline, settings, target
from yoloinject.probes.checkpoints import model_in, read_checkpoint, write_checkpoint
from yoloinject.probes.heatmap.detector import Detector
from yoloinject.probes.heatmap.methods import FORMULAS, Formula
from yoloinject.probes.heatmap.results import boxes_of
from yoloinject.probes.messages.heatmap import HeatmapRequest
from yoloinject.probes.models import build

HEIGHT, WIDTH = 240, 320
WHITE_CELLS = 1
BACKBONE_P3 = 4


def grad_cam(maps: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    return (gradient.mean((1, 2), keepdim=True) * maps).sum(0).relu()


def hires_cam(maps: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    return (gradient * maps).sum(0).relu()


def eigen_cam(maps: torch.Tensor) -> torch.Tensor:
    """Project on the first singular vector. Its sign is free, so take the one that gives more heat."""
    cells = maps.flatten(1).T
    projected = cells @ torch.linalg.svd(cells, full_matrices=False).Vh[0]
    return (projected * projected.sum().sign()).relu().view(maps.shape[1:])


METHODS = {
    "`layercam`": FORMULAS["layercam"],
    "HiResCAM": Formula(hires_cam, needs_gradient=True),
    "Grad-CAM": Formula(grad_cam, needs_gradient=True),
    "`activation`": FORMULAS["activation"],
    "Eigen-CAM": Formula(eigen_cam, needs_gradient=False),
}


def main(folder: Path, count: int | None) -> None:
    images = sorted((folder / "images" / "val").iterdir())[:count]
    trained = folder / "bccd" / "runs" / "yolo11n" / "seed-0" / "weights" / "best.pt"
    with tempfile.TemporaryDirectory() as scratch:
        sys.path.insert(0, str(folder))
        target.enter(target.Place(folder / "ultralytics", Path(scratch), 0))
        offline.block_network()
        settings.use_scratch_settings(folder / "ultralytics", Path(scratch))
        random = with_random_weights(trained, images, Path(scratch, "random.pt"))
        columns = {
            "All cells": shares(trained, images),
            "All cells, random weights": shares(random, images, best_guesses=True),
            "White cells": shares(trained, images, only=WHITE_CELLS),
            "White cells, `--layer P3`": shares(trained, images, only=WHITE_CELLS, rows=[BACKBONE_P3]),
            "White cells, random weights": shares(random, images, only=WHITE_CELLS, best_guesses=True),
        }
    rows = [[name, *(column.get(name, "") for column in columns.values())] for name in columns["All cells"]]
    print(tabulate(rows, ["", *columns], tablefmt="github"))


def shares(
    checkpoint: Path,
    images: list[Path],
    only: int | None = None,
    rows: list[int] | None = None,
    best_guesses: bool = False,
) -> dict[str, str]:
    """Return the mean share of each method's heat that lies in the labelled boxes, and their share of the area."""
    detector = open_detector(checkpoint, only, rows)
    methods = {name: each for name, each in METHODS.items() if each.needs_gradient or only is None}
    found: dict[str, list[float]] = {name: [] for name in ("The boxes' share of the area", *methods)}
    for image in images:
        inside, objects = labelled(image, only)
        if best_guesses:  # random weights detect nothing, so take their highest scores
            detector.options.update(conf=1e-9, max_det=max(objects, 1))
        prediction = detector.predict(str(image))
        if not objects or not prediction or not len(boxes_of(prediction.result)):
            continue
        found["The boxes' share of the area"].append(float(inside.float().mean()))
        for name, formula in methods.items():
            heat = detector.heat(prediction, formula, HEIGHT, WIDTH)
            if heat.any():
                found[name].append(float(heat[inside].sum() / heat.sum()))
    print({name: len(values) for name, values in found.items()}, "images", file=sys.stderr)
    return {name: f"{fmean(values):.0%}" for name, values in found.items()}


def open_detector(checkpoint: Path, only: int | None = None, rows: list[int] | None = None) -> Detector:
    classes = [] if only is None else [str(only)]
    request = HeatmapRequest(
        models=[], images=[], method="layercam", classes=classes, conf=0.25, imgsz=None, device="cpu", side=WIDTH
    )
    return Detector({"checkpoint": str(checkpoint), "rows": rows}, request)


def labelled(image: Path, only: int | None) -> tuple[torch.Tensor, int]:
    """Return the pixels inside the labelled boxes, and the number of those."""
    lines = (image.parents[2] / "labels" / "val" / f"{image.stem}.txt").read_text().splitlines()
    boxes = [[float(word) for word in line.split()[1:]] for line in lines if only in (None, int(line.split()[0]))]
    xs, ys = (torch.arange(WIDTH) + 0.5) / WIDTH, (torch.arange(HEIGHT)[:, None] + 0.5) / HEIGHT
    inside = torch.zeros(HEIGHT, WIDTH, dtype=torch.bool)
    for x, y, width, height in boxes:
        inside |= ((xs - x).abs() < width / 2) & ((ys - y).abs() < height / 2)
    return inside, len(boxes)


def with_random_weights(trained: Path, images: list[Path], output: Path) -> Path:
    """Its batch norms see some images first. With their initial values, the maps would fade to nothing."""
    checkpoint = read_checkpoint(str(trained))
    source, detector = model_in(checkpoint), open_detector(trained)
    batch = torch.cat([each.images for image in images[:16] if (each := detector.predict(str(image)))])
    torch.manual_seed(0)
    model: Any = build(source.yaml).train()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model(batch)
    model.names = source.names
    write_checkpoint(model.eval(), str(output), train_args=checkpoint["train_args"])
    return output


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), int(sys.argv[2]) if len(sys.argv) > 2 else None)
