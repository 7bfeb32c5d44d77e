"""Build a model as the target's own trainer would, and watch its layers run."""

from __future__ import annotations

import copy
import inspect
import sys
from typing import Any, NamedTuple

import torch
from torch import nn

from .messages import Config
from .row_hooks import after_each_row
from .target import load

# ultralytics picks these front ends by the file's name, which a parsed yaml lacks. Each has a head of its own.
FRONT_ENDS = {"RTDETR": "RTDETR", "WorldDetect": "YOLOWorld", "YOLOEDetect": "YOLOE", "v10Detect": "YOLOv10"}


class Kind(NamedTuple):
    """How the target treats a model."""

    task: str  # detect, segment, pose, obb, classify, ...
    front_end: Any  # the class that users call: YOLO, RTDETR, ...
    model_class: Any
    trainer_class: Any  # only its name in the very first releases


def kind_of(config: Config) -> Kind:
    """Ask the target for the task of a parsed yaml, and for the classes that build and train it."""
    heads = _head_and_parents(config)
    package = load()
    special = (name for word, name in FRONT_ENDS.items() if any(word in head for head in heads))
    front_end = next((getattr(package, name) for name in special if hasattr(package, name)), package.YOLO)
    classes = _classes_by_task(front_end)
    task = next((task for task in map(_guess_task, heads) if task in classes), "detect")
    return Kind(task, front_end, *classes[task])


def _head_and_parents(config: Config) -> list[str]:
    """Name the last row's class, then its parents, which decide if ultralytics makes nothing of the name."""
    name = str((config["backbone"] + config["head"])[-1][2])
    parents = getattr(getattr(load("nn.tasks"), name, None), "__mro__", ())
    return [name, *(parent.__name__ for parent in parents)]


def _guess_task(head: str) -> str | None:
    guess = getattr(load("nn.tasks"), "guess_model_task", None)
    if guess is None:  # the first releases name each task after its head
        return head.lower()
    try:
        task: str | None = guess({"head": [[-1, 1, head, []]]})
    except SyntaxError:  # how some of them say that they do not know
        return None
    return task


def _classes_by_task(front_end: Any) -> dict[str, tuple[Any, Any]]:
    """Return the model class and the trainer class of each task."""
    if hasattr(front_end, "task_map"):
        return {task: (each["model"], each.get("trainer")) for task, each in front_end.task_map.fget(None).items()}
    # Older releases keep a table beside the front end, and none for RT-DETR.
    names = vars(sys.modules[front_end.__module__])
    table = names.get("TASK_MAP") or names.get("MODEL_MAP")
    if table:
        return {task: (each[0], each[1]) for task, each in table.items()}
    return {"detect": (names["RTDETRDetectionModel"], names.get("RTDETRTrainer"))}


def build(config: Config, classes: int | None = None) -> Any:
    """Build the model of a parsed yaml, whose `scale` key names the scale. A trainer also gives the class count."""
    tasks, model_class = load("nn.tasks"), kind_of(config).model_class
    # The parser leaves these set on the classes, where they would shape the next model in this process.
    shared = [(getattr(tasks, owner, None), key) for owner, key in (("Conv", "default_act"), ("Detect", "legacy"))]
    before = [(owner, key, getattr(owner, key)) for owner, key in shared if hasattr(owner, key)]
    try:
        return model_class(cfg=copy.deepcopy(config), ch=input_channels(config), nc=classes, verbose=False)
    finally:
        for owner, key, value in before:
            setattr(owner, key, value)


def input_channels(config: Config) -> int:
    return int(config.get("channels") or config.get("ch") or 3)


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def fused_copy(model: Any) -> Any:
    # Left verbose, fuse() profiles the model for its summary.
    quiet = {"verbose": False} if "verbose" in inspect.signature(model.fuse).parameters else {}
    return copy.deepcopy(model).eval().fuse(**quiet).eval()


def output_shapes(model: Any, images: torch.Tensor) -> list[list[int] | None]:
    """Run the model, and return each row's output shape; None where that is not one tensor."""
    shapes: list[list[int] | None] = [None] * len(model.model)

    def note(index: int, output: Any) -> None:
        if isinstance(output, torch.Tensor):
            shapes[index] = list(output.shape)

    with after_each_row(model.model, note), torch.no_grad():
        model(images)
    return shapes
