"""Print facts about the heads of some models, as JSON. Run it beside a checkout, with the yamls as arguments."""

import json
import sys

import torch
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel


def shapes(module):
    return {name: list(value.shape) for name, value in module.named_parameters()}


def facts(name):
    front_end = YOLO(name)
    model, images = front_end.model.eval(), torch.rand(1, 3, 64, 64)
    head, before = model.model[-1], shapes(model.model[-1])
    model.load(DetectionModel("yolo11n.yaml", verbose=False), verbose=False)
    model.end2end = True  # as nms=False does
    relus = [each for each in head.modules() if isinstance(each, torch.nn.ReLU)]
    for each in relus:
        each.inplace = True  # as loading a checkpoint does
    with torch.no_grad():
        head.export = True
        plain = model(images)
        head.xyxy = True  # as nms=True does
        corners = model(images)
    plain, corners = (each[0] if isinstance(each, tuple) else each for each in (plain, corners))
    return {
        "task": front_end.task,
        "inplace": [each.inplace for each in relus],
        "buffers": [name for name, _ in head.named_buffers()],
        "strides": model.stride.tolist(),
        "shapes": before,
        "shapes_after_load": shapes(head),
        "output": list(plain.shape),
        "best_score": float(plain[:, 4 : 4 + head.nc].max()),
        "box": plain[0, :4, 0].tolist(),
        "corners": corners[0, :4, 0].tolist(),
    }


if __name__ == "__main__":
    print(json.dumps({name: facts(name) for name in sys.argv[1:]}))
