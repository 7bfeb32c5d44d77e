"""Take a model with a user's head through all that ultralytics does with a head."""

from __future__ import annotations

import contextlib
import copy
import re
from typing import Any, Iterator
from unittest import mock

import torch

from .messages import Config
from .messages.own_head import HeadCase, HeadFacts, HeadRequest, HeadTried, Step
from .models import build, fused_copy, input_channels, kind_of
from .own_file import load_own
from .target import describe, load
from .tensors import tensors_in
from .trials.trainer import loss_and_terms

HEIGHT, WIDTH = 128, 192
STOCK_LAYER = re.compile(r"(one2one_)?cv[234](_kpts|_sigma)?|dfl|proto|flow_model")


class _Fault(Exception):
    def __init__(self, step: Step, error: str) -> None:
        self.step, self.error = step, error


def main(request: HeadRequest) -> list[list[HeadTried]]:
    torch.set_num_threads(1)
    return [_until_one_works(case) for case in request["cases"]]


def _until_one_works(case: HeadCase) -> list[HeadTried]:
    own_class = getattr(load_own(), case["own_class"]) if case["own_class"] else None
    results: list[HeadTried] = []
    for config in case["configs"]:
        try:
            return [*results, {"fault": None, "facts": _try(config, own_class)}]
        except _Fault as fault:
            results.append({"fault": {"step": fault.step, "error": fault.error}, "facts": None})
    return results


@contextlib.contextmanager
def _step(step: Step) -> Iterator[None]:
    try:
        yield
    except _Fault:
        raise
    except Exception as error:
        raise _Fault(step, describe(error)) from error


def _try(config: Config, own_class: Any) -> HeadFacts:
    torch.manual_seed(0)
    # A batch norm after a global pool needs two images. The made-up masks are for one.
    images = torch.rand(1 if kind_of(config).task == "segment" else 2, input_channels(config), HEIGHT, WIDTH)
    with _step("build"):
        with _in_place_of_the_head(config, own_class):
            model = build(config)
        spare = copy.deepcopy(model)  # as the trainer does, for its moving average
    head = model.model[-1]
    _check_one_to_one(head)
    with _step("train"):
        idle = _train(model, config, images)
    with _step("predict"), torch.no_grad():
        first_score = _predict(model.eval(), config, images)
    with _step("export"), torch.no_grad():
        _export(fused_copy(spare), images)
    with _step("load"):
        spare.load(copy.deepcopy(spare), verbose=False)  # as in every training from a checkpoint
    one_to_one = hasattr(head, "one2one_cv2")
    return {"reg_max": head.reg_max, "one_to_one": one_to_one, "idle": idle, "first_score": first_score}


def _in_place_of_the_head(config: Config, own_class: Any) -> contextlib.AbstractContextManager[Any]:
    """parse_model does not know the class yet. So while that runs, the class has the stock head's name."""
    if not own_class:
        return contextlib.nullcontext()
    tasks = load("nn.tasks")
    swapped = mock.patch.object(tasks, config["head"][-1][2], own_class)
    return mock.patch.object(tasks, "parse_model", swapped(tasks.parse_model))


def _check_one_to_one(head: Any) -> None:
    """Detect copies its branches as it builds them. A subclass that changes them later must change the copies too."""
    for name in ("cv2", "cv3"):
        first, second = getattr(head, name, None), getattr(head, f"one2one_{name}", None)
        if first and second and repr(first) != repr(second):
            raise _Fault("one_to_one", f"its `one2one_{name}` has other layers than its `{name}`")


def _trained_layers(head: Any) -> dict[str, list[Any]]:
    """Return the parameters that should learn, by the attribute of the head that holds them."""
    layers: dict[str, list[Any]] = {}
    for name, parameter in head.named_parameters():
        if parameter.requires_grad:
            layers.setdefault(name.partition(".")[0], []).append(parameter)
    return layers


def _train(model: Any, config: Config, images: torch.Tensor) -> list[str]:
    """Take a step with the checkout's own loss. Return the head's layers that get no gradient."""
    head = model.model[-1]
    hook = head.register_forward_pre_hook(lambda _, inputs: _check_strides(model, inputs[0]))
    with _watching(head, "forward_head") as passed_over:
        loss, _ = loss_and_terms(model.train(), config, images)
    hook.remove()
    if passed_over:
        raise _Fault("reach", f"its `{passed_over[0]}` is never called")
    if not loss.isfinite():
        raise _Fault("train", f"the loss is {loss.item()}")
    torch.autograd.backward(loss)
    idle = [name for name, weights in _trained_layers(head).items() if all(each.grad is None for each in weights)]
    own = [name for name in _trained_layers(head) if not STOCK_LAYER.fullmatch(name)]
    if own and set(own) <= set(idle):
        raise _Fault("reach", f"its `{own[0]}` gets no gradient")
    return idle


@contextlib.contextmanager
def _watching(head: Any, name: str) -> Iterator[list[str]]:
    """Yield a list that names this method for as long as the user's own version of it has not been called."""
    method = getattr(head, name, None)
    if not method or method.__module__ == load("nn.tasks").Detect.__module__:
        yield []
        return
    waiting = [name]

    def watched(*arguments: Any, **keywords: Any) -> Any:
        waiting.clear()
        return method(*arguments, **keywords)

    with mock.patch.object(head, name, watched):
        yield waiting


def _check_strides(model: Any, maps: list[torch.Tensor]) -> None:
    read = [HEIGHT // each.shape[2] for each in maps]
    found = [round(stride) for stride in model.stride.tolist()]
    if len(found) != model.model[-1].nl:
        raise _Fault("strides", f"it gives the loss {len(found)} maps, and its `nl` is {model.model[-1].nl}")
    if not set(found) <= set(read):
        raise _Fault("strides", f"it reads maps of strides {read}, and ultralytics measures the strides {found}")


def _predict(model: Any, config: Config, images: torch.Tensor) -> float:
    """Check the shape of the predictions. Return their median class score."""
    loss_and_terms(model, config, images)  # validation also takes the loss of what a model gives in this mode
    head, predictions = model.model[-1], tensors_in(model(images))[0]
    _check_shape("predict", model, predictions)
    scores = predictions[..., 4] if getattr(head, "end2end", False) else predictions[:, 4 : 4 + head.nc]
    return float(scores.median())


def _export(model: Any, images: torch.Tensor) -> None:
    head = model.model[-1]
    head.export, head.format, head.shape = True, "onnx", None
    outputs = tensors_in(model(images))
    if len(outputs) != (2 if hasattr(head, "proto") else 1):
        raise _Fault("export", f"it gives {len(outputs)} tensors although `self.export` is set")
    _check_shape("export", model, outputs[0])


def _check_shape(step: Step, model: Any, predictions: torch.Tensor) -> None:
    head = model.model[-1]
    extras = sum(getattr(head, name, 0) for name in ("nm", "nk", "ne"))  # masks, keypoints or an angle
    anchors = sum(round(HEIGHT / stride) * round(WIDTH / stride) for stride in model.stride.tolist())
    if getattr(head, "end2end", False):
        expected = [min(head.max_det, anchors), 6 + extras]
    else:
        expected = [4 + head.nc + extras, anchors]
    if list(predictions.shape[1:]) != expected:
        raise _Fault(step, f"it gives {list(predictions.shape[1:])} for each image, and should give {expected}")
