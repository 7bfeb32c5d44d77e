"""Run in a checkout's own process: `run_levels.py JOBS`, each a function of this file and its arguments."""

import json
import sys

import torch
from ultralytics import YOLO
from ultralytics.utils.torch_utils import get_flops


def cost(path):
    model = YOLO(path).model
    return [len(model.model), sum(each.numel() for each in model.parameters()), round(get_flops(model, 640), 1)]


def validate(path, data, folder):
    """Validate as training does, on padded images. Return the error, if there is one."""
    torch.manual_seed(0)
    try:
        # At this confidence an untrained model predicts something, so that its masks are compared too.
        YOLO(path).val(data=data, imgsz=64, conf=1e-9, max_det=3, rect=True, plots=False, workers=0, project=folder)
    except RuntimeError as error:
        return str(error)
    return ""


if __name__ == "__main__":
    print(json.dumps([globals()[function](*arguments) for function, *arguments in json.loads(sys.argv[1])]))
