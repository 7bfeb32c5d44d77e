"""Run in a checkout's own process: `checkpoints.py JOBS`, each a function of this file and its arguments."""

import json
import os
import re
import sys
from pathlib import Path

import torch
from torch import nn
from ultralytics import RTDETR, YOLO
from ultralytics.cfg import entrypoint
from ultralytics.nn.tasks import torch_safe_load
from ultralytics.utils.torch_utils import intersect_dicts

sys.modules["thop"] = None  # or ultralytics counts the FLOPs of each model that it opens

IMAGES = torch.rand(2, 3, 128, 160, generator=torch.Generator().manual_seed(0))


def make(yaml, path, data=None):
    """Give every tensor values of its own, and the batch norms true statistics, so that the image reaches the head.

    `data` is what a trainer would tell the model's class, if the checkpoint is to be a fine-tuned one.
    """
    torch.manual_seed(1)
    model = (RTDETR if "rtdetr" in yaml else YOLO)(yaml).model.train()
    task = model.task
    if data:
        model, pretrained = type(model)(yaml, **data, verbose=False), model
        model.load(pretrained, verbose=False)
    for name, parameter in model.named_parameters():
        if "dfl" not in name:
            parameter.data += 0.05 * torch.randn_like(parameter)
    for norm in (each for each in model.modules() if isinstance(each, nn.BatchNorm2d)):
        norm.momentum = 1
    with torch.no_grad():
        model(IMAGES[:, : model.yaml["channels"]])
    model.names = {index: f"class {index}" for index in model.names}
    torch.save({"model": None, "ema": model.half(), "train_args": {"task": task, "imgsz": 128}}, path)


def load(path):
    checkpoint = torch_safe_load(path)[0]
    return (checkpoint["ema"] or checkpoint["model"]).float().eval()


def with_open_gates(model):
    """Make each ShuffleAttention only shuffle."""
    for module in model.modules():
        if type(module).__name__ == "ShuffleAttention":
            for parameter, value in {"cweight": 0, "sweight": 0, "cbias": 100, "sbias": 100}.items():
                getattr(module, parameter).data.fill_(value)
    return model


def compare(first, second):
    """Return how far two checkpoints' scores or masks are apart, in units of how much those vary with the image."""
    with torch.no_grad():
        outputs = [with_open_gates(load(path))(IMAGES)[1] for path in (first, second)]
    ours, theirs = (each.get("proto", each["scores"]) for each in outputs)
    return float((ours - theirs).abs().mean() / (ours[0] - ours[1]).abs().mean())


def equal_to_source(source, output):
    """Name the tensors that ultralytics' own loading would fill, each with whether it holds the source's values.

    It also fills batch norms whose convolution does not fit. Those do not count.
    """
    theirs, ours = (load(path).state_dict() for path in (source, output))
    filled = intersect_dicts(theirs, ours)
    rightful = [name for name in filled if re.sub(r"\.bn\.\w+$", ".conv.weight", name) in filled]
    return {name: torch.equal(theirs[name], ours[name]) for name in rightful}


def found_in_source(source, output):
    """Name the convolutions and linear layers whose weights are some of the source's, in whatever order."""

    def weights(path):
        return {name: each.flatten().sort()[0] for name, each in load(path).named_parameters() if each.dim() > 1}

    theirs = weights(source).values()
    return [name for name, tensor in weights(output).items() if any(torch.equal(tensor, each) for each in theirs)]


def origins(source, output):
    """Name, for each weight that holds the values of one of the source's in whatever order, that one."""

    def by_values(path):
        weights = ((name, each) for name, each in load(path).named_parameters() if each.dim() > 1 and "dfl" not in name)
        return {each.detach().flatten().sort()[0].numpy().tobytes(): name for name, each in weights}

    theirs = by_values(source)
    return {name: theirs[values] for values, name in by_values(output).items() if values in theirs}


def describe(path):
    model = YOLO(path)
    return {"task": model.task, "imgsz": model.overrides["imgsz"], "classes": len(model.names)}


def rebuild(path, data, folder):
    """Have a model's trainer build it from the checkpoint, in another folder. Return whether all tensors came."""
    model, here = YOLO(path), Path.cwd()
    os.chdir(folder)
    trainer = model.task_map[model.task]["trainer"](overrides={**model.overrides, "data": data, "project": folder})
    rebuilt = trainer.get_model(cfg=model.model.yaml, weights=model.model, verbose=False).state_dict()
    os.chdir(here)
    return all(torch.equal(tensor, rebuilt[name]) for name, tensor in model.model.state_dict().items())


def train(folder, words):
    """Run a `yolo train` command, and describe the model that it leaves."""
    os.chdir(folder)
    sys.argv[:] = [*words, f"project={folder}", "name=run", "exist_ok=True"]
    entrypoint()
    model = YOLO("run/weights/last.pt")
    losses = [values[0] for name, values in model.ckpt["train_results"].items() if name.startswith("train/")]
    return {"task": model.task, "rows": [type(row).__name__ for row in model.model.model], "losses": losses}


def export(path, image):
    """Predict with a checkpoint, export it, and return the export's task and how far its output is off."""
    model = YOLO(path)
    assert len(model.predict(image)) == 1
    exported = model.export(format="torchscript")
    images = IMAGES[:1, :, :, :128]
    with torch.no_grad():
        outputs = [load(path)(images), torch.jit.load(exported)(images)]
    expected, found = (first_tensor(each).flatten().sort()[0] for each in outputs)  # RT-DETR ranks its queries
    return {"task": YOLO(exported).task, "error": float((found - expected).abs().max() / expected.abs().max())}


def first_tensor(output):
    return output if isinstance(output, torch.Tensor) else first_tensor(output[0])


if __name__ == "__main__":
    print(json.dumps([globals()[function](*arguments) for function, *arguments in json.loads(sys.argv[1])]))
