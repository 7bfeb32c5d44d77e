"""Run in a checkout's own process: `make` checkpoints that behave like trained ones, or `compare` pairs of them."""

import json
import sys

import torch
from torch import nn
from ultralytics.nn.tasks import DetectionModel, torch_safe_load

IMAGES = torch.rand(2, 3, 96, 160, generator=torch.Generator().manual_seed(0))


def make(yaml, path, change=""):
    """Give every tensor values of its own, and the batch norms true statistics, so that the image reaches the head."""
    torch.manual_seed(1)
    model = DetectionModel(yaml, verbose=False)
    if change == "fine-tuned":
        model, pretrained = DetectionModel(yaml, nc=3, verbose=False), model
        model.load(pretrained, verbose=False)
    for name, parameter in model.named_parameters():
        if "dfl" not in name:
            parameter.data += 0.05 * torch.randn_like(parameter)
    for norm in (each for each in model.modules() if isinstance(each, nn.BatchNorm2d)):
        norm.momentum = 1
    model(IMAGES)
    model.names = {index: f"class {index}" for index in model.names}
    torch.save({"model": None, "ema": (model.fuse() if change == "fused" else model).half(), "train_args": {}}, path)


def load(path):
    checkpoint = torch_safe_load(path)[0]
    model = (checkpoint["ema"] or checkpoint["model"]).float().eval()
    for module in model.modules():
        if type(module).__name__.endswith("ShuffleAttention"):  # with its gates wide open it only shuffles
            for parameter, value in {"cweight": 0, "sweight": 0, "cbias": 100, "sbias": 100}.items():
                getattr(module, parameter).data.fill_(value)
    return model


def compare(first, second):
    """Return how far two checkpoints' class scores are apart, in units of how much those vary with the image."""
    with torch.no_grad():
        ours, theirs = (load(path)(IMAGES)[1]["scores"] for path in (first, second))
    return float((ours - theirs).abs().mean() / (ours[0] - ours[1]).abs().mean())


if __name__ == "__main__":
    print(json.dumps([globals()[sys.argv[1]](*job) for job in json.loads(sys.argv[2])]))
