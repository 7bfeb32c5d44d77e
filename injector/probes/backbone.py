"""Measure a timm backbone's channels, and find out whether it can train and run in the model that it is meant for."""

from __future__ import annotations

import copy
import importlib
import io
from typing import Any

import torch

from .measure import measure
from .messages.backbone import BackboneRequest, Fitted, Reason, Unfit
from .models import input_channels
from .target import describe, lasting_imports, load

# Training and validation feed any multiples of 32. Odd ones show a model that needs larger multiples.
SIZES = ((96, 160), (224, 96))
MODEL_SIZE = 128  # a multiple of every stock stride, with enough positions for RT-DETR's queries
ANY_SIZE = {"strict_img_size": False}  # Swin's way to take other sizes than it was trained at
MERGING_METHODS = ("fuse", "reparameterize", "switch_to_deploy")  # those that timm's reparameterize_model calls


class Unusable(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.answer = Unfit(outcome="unfit", reason=reason, detail=detail)


def main(request: BackboneRequest) -> Fitted | Unfit:
    torch.set_num_threads(1)
    try:
        return fit(request["config"])
    except Unusable as error:
        return error.answer


def fit(config: dict[str, Any]) -> Fitted:
    first = config["backbone"][0]
    wrapper, options = getattr(load("nn.tasks"), first[2]), first[3][1]
    timm = _import_timm()
    if not timm.is_model(options["name"]):
        raise Unusable("name", " ".join(timm.list_models()))
    layer, options = _for_any_size(wrapper, input_channels(config), options)
    ensure_it_trains(layer)
    first[3] = [layer.channels, options]
    try:
        rows = measure(config, MODEL_SIZE)
    except Exception as error:
        raise Unusable("model", describe(error)) from error
    source = layer.body.pretrained_cfg
    return Fitted(
        outcome="fitted",
        channels=layer.channels,
        options=options,
        has_weights=bool(source.get("hf_hub_id") or source.get("url")),
        has_smaller_form=has_smaller_form(layer),
        rows=rows,
    )


def has_smaller_form(layer: Any) -> bool:
    """Tell whether a part can merge its layers after training. ultralytics merges only its own blocks."""
    own = [part for part in layer.modules() if not hasattr(part, "forward_fuse")]
    return any(hasattr(part, name) for part in own for name in MERGING_METHODS)


def _import_timm() -> Any:
    try:
        with lasting_imports():
            return importlib.import_module("timm")
    except Exception as error:
        raise Unusable("no timm", describe(error)) from error


def _for_any_size(wrapper: Any, c1: int, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the backbone, and the options with which it takes images of any size."""
    try:
        layer = wrapper(c1, None, options)
    except Exception as error:
        raise Unusable("build", " ".join(str(error).split()).rstrip(".") or describe(error)) from error
    fault = _size_fault(layer)
    if not fault:
        return layer, options
    options = {**options, **ANY_SIZE}
    try:
        layer = wrapper(c1, None, options)
    except Exception as error:
        raise Unusable("size", fault) from error
    if _size_fault(layer):
        raise Unusable("size", fault)
    return layer, options


def _size_fault(layer: Any) -> str | None:
    factor = max(layer.strides[-1] // 32, 1)
    for height, width in ((factor * height, factor * width) for height, width in SIZES):
        try:
            with torch.no_grad():
                maps = layer.eval()(torch.rand(1, layer.c1, height, width))
        except Exception as error:
            return f"on a {height}×{width} image it raises {describe(error)}"
        for found, channels, stride in zip(maps, layer.channels, layer.strides):
            expected = [channels, height // stride, width // stride]
            if list(found.shape[1:]) != expected:
                return f"on a {height}×{width} image it gives a map of {list(found.shape[1:])}, not {expected}"
    return None


def ensure_it_trains(layer: Any) -> None:
    side = 2 * max(layer.strides[-1], 32)
    try:
        maps = layer.train()(torch.rand(2, layer.c1, side, side))
        torch.autograd.backward([each.mean() for each in maps])
        torch.save(copy.deepcopy(layer), io.BytesIO())
    except Exception as error:
        raise Unusable("training", describe(error)) from error
    if idle := [name for name, parameter in layer.body.named_parameters() if parameter.grad is None]:
        raise Unusable("idle", f"{len(idle)} of its tensors, such as {idle[0]}")
