"""Fit one model to a few drawn images with ultralytics' loss, and score what its predictor then finds in them."""

import math
import random
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn

SIZE = 64
IMAGES = 8
SIDES = ((30, 42), (14, 20), (10, 14))  # each image has one shape of each range of sizes
CLASSES = 2
STEPS = 60
WARM_UP = 10
RATE = 0.01


class Fit(TypedDict):
    score: float  # mAP50-95 on the images that it was trained on
    problem: str  # what else went wrong, if anything


class Shape(NamedTuple):
    label: int
    left: int
    top: int
    right: int
    bottom: int

    def touches(self, other: "Shape") -> bool:
        apart = self.left > other.right or other.left > self.right or self.top > other.bottom or other.top > self.bottom
        return not apart


def scatter(dice: random.Random) -> list[Shape]:
    """Return shapes of random classes that do not touch."""
    while True:
        shapes = []
        for smallest, largest in SIDES:
            w, h = dice.randint(smallest, largest), dice.randint(smallest, largest)
            left, top = dice.randint(0, SIZE - w), dice.randint(0, SIZE - h)
            shapes.append(Shape(dice.randrange(CLASSES), left, top, left + w, top + h))
        if not any(shape.touches(other) for i, shape in enumerate(shapes) for other in shapes[:i]):
            return shapes


def draw(shapes: list[Shape], dice: random.Random) -> Tensor:
    """Draw red boxes and blue discs on grey noise."""
    image = Image.frombytes("L", (SIZE, SIZE), bytes(dice.randint(100, 160) for _ in range(SIZE**2))).convert("RGB")
    pen = ImageDraw.Draw(image)
    for label, left, top, right, bottom in shapes:
        (pen.rectangle, pen.ellipse)[label]((left, top, right - 1, bottom - 1), fill=("red", "blue")[label])
    return torch.tensor(np.array(image)).permute(2, 0, 1) / 255


def drawn_batch() -> dict[str, Tensor]:
    """Return the images and their labels, as ultralytics' data loader would."""
    dice = random.Random(0)
    scenes = [scatter(dice) for _ in range(IMAGES)]
    labels = torch.tensor([(i, *shape) for i, shapes in enumerate(scenes) for shape in shapes], dtype=torch.float32)
    return {
        "img": torch.stack([draw(shapes, dice) for shapes in scenes]),
        "batch_idx": labels[:, 0],
        "cls": labels[:, 1:2],
        "bboxes": import_module("ultralytics.utils.ops").xyxy2xywh(labels[:, 2:]) / SIZE,
    }


def fit(path: Path, seed: int, steps: int = STEPS, tamper: Callable[[Any], None] | None = None) -> Fit:
    """Train a model yaml from scratch. `tamper` may change the model first."""
    ultralytics = import_module("ultralytics")
    torch.manual_seed(seed)
    front_end = (ultralytics.RTDETR if "RTDETRDecoder" in path.read_text(encoding="utf-8") else ultralytics.YOLO)(path)
    if tamper:
        tamper(front_end.model)
    batch = drawn_batch()
    try:
        idle = train(front_end.model, batch, steps)
    except FloatingPointError as error:
        return Fit(score=0, problem=str(error))
    problem = f"no gradient ever reaches {len(idle)} tensors, such as {idle[-1]}" if idle else ""
    return Fit(score=round(score(front_end, batch), 3), problem=problem)


def train(model: Any, batch: dict[str, Tensor], steps: int) -> list[str]:
    """Take every step on the whole batch, and return the parameters before the head whose gradient was always zero."""
    model.args, model.nc = import_module("ultralytics.cfg").get_cfg(), CLASSES
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum = 0.2  # at ultralytics' 0.03, the running statistics would not catch up in so few steps
    parameters = [each for each in model.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(parameters, RATE, betas=(0.9, 0.95), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP, (1 + math.cos(math.pi * step / steps)) / 2)
    )
    # The head is left out, since no box need ever be assigned to one of its levels.
    head = f"model.{len(model.model) - 1}."
    idle = {name: each for name, each in model.named_parameters() if each.requires_grad and not name.startswith(head)}
    model.train()
    for step in range(steps):
        optimizer.zero_grad()
        loss, _ = model(batch)
        loss.sum().backward()
        if not nn.utils.clip_grad_norm_(parameters, 10, foreach=True).isfinite():
            raise FloatingPointError(f"the gradient is not finite at step {step}")
        idle = {name: each for name, each in idle.items() if each.grad is None or not each.grad.any()}
        optimizer.step()
        schedule.step()
    return list(idle)


def score(front_end: Any, batch: dict[str, Tensor]) -> float:
    """Return mAP50-95. The predictor fuses the model, and gets one image at a time."""
    metrics, ops = import_module("ultralytics.utils.metrics"), import_module("ultralytics.utils.ops")
    validator = import_module("ultralytics.models.yolo.detect").DetectionValidator()
    hits, confidences, classes = [], [], []
    for index, image in enumerate(batch["img"]):
        found = front_end.predict(image[None], imgsz=SIZE, conf=0.001, device="cpu", verbose=False)[0].boxes
        own = batch["batch_idx"] == index
        overlaps = metrics.box_iou(ops.xywh2xyxy(batch["bboxes"][own] * SIZE), found.xyxy)
        hits.append(validator.match_predictions(found.cls, batch["cls"][own, 0], overlaps))
        confidences.append(found.conf)
        classes.append(found.cls)
    columns = (torch.cat(each).numpy() for each in (hits, confidences, classes))
    precisions = metrics.ap_per_class(*columns, batch["cls"][:, 0].numpy())[5]  # by class and IoU threshold
    return float(precisions.mean())
