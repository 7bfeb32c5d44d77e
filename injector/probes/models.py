"""Build a model as the target's own trainer would, and watch its layers run."""

from __future__ import annotations

import copy
import inspect
from typing import Any

import torch
from torch import nn

from .target import load

# The first word found in the head's name picks the model class.
MODEL_CLASSES = (
    ("yoloeseg", "YOLOESegModel"),
    ("yoloe", "YOLOEModel"),
    ("world", "WorldModel"),
    ("rtdetr", "RTDETRDetectionModel"),
    ("classify", "ClassificationModel"),
    ("semantic", "SemanticSegmentationModel"),
    ("depth", "DepthModel"),
    ("segment", "SegmentationModel"),
    ("pose", "PoseModel"),
    ("obb", "OBBModel"),
    ("v10", "YOLOv10DetectionModel"),
)


def build(config: dict[str, Any]) -> Any:
    """Build the model of a parsed yaml, whose `scale` key names the scale."""
    tasks = load("nn.tasks")
    head = str((config["backbone"] + config["head"])[-1][2]).lower()
    name = next((name for word, name in MODEL_CLASSES if word in head and hasattr(tasks, name)), "DetectionModel")
    # The parser leaves these set on the classes, where they would shape the next model in this process.
    shared = [(getattr(tasks, owner, None), key) for owner, key in (("Conv", "default_act"), ("Detect", "legacy"))]
    before = [(owner, key, getattr(owner, key)) for owner, key in shared if hasattr(owner, key)]
    try:
        return getattr(tasks, name)(cfg=copy.deepcopy(config), ch=input_channels(config), verbose=False)
    finally:
        for owner, key, value in before:
            setattr(owner, key, value)


def input_channels(config: dict[str, Any]) -> int:
    return int(config.get("channels") or config.get("ch") or 3)


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def fused_copy(model: Any) -> Any:
    # Left verbose, fuse() profiles the model for its summary.
    quiet = {"verbose": False} if "verbose" in inspect.signature(model.fuse).parameters else {}
    return copy.deepcopy(model).eval().fuse(**quiet).eval()


def output_shapes(model: Any, images: torch.Tensor) -> list[list[int] | None]:
    """Run the model, and return each row's output shape; None where that is not one tensor."""
    shapes: dict[nn.Module, list[int]] = {}

    def record(layer: nn.Module, inputs: Any, output: Any) -> None:
        if isinstance(output, torch.Tensor):
            shapes[layer] = list(output.shape)

    hooks = [layer.register_forward_hook(record) for layer in model.model]
    try:
        with torch.no_grad():
            model(images)
    finally:
        for hook in hooks:
            hook.remove()
    return [shapes.get(layer) for layer in model.model]
