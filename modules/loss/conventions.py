"""Find out how a user's own loss function must be called, by running it on a few boxes or scores.

This runs whenever a model with that loss is built, with the yaml's options. So an option or an edit that changes the
function's box format, sign or units cannot go unnoticed.
"""

from __future__ import annotations

import contextlib
import inspect
import re
from typing import Any, Callable, NamedTuple

import torch

from .options import FORMAT_FLAGS, REDUCTION, LossError

# Corners in pixels, the prediction first. They overlap well, so every usual loss pulls the prediction to its target.
OVERLAPPING = [
    [(40, 50, 80, 110), (47, 55, 93, 104)],
    [(21, 26, 71, 62), (18, 17, 80, 70)],
    [(100, 100, 112, 109), (101, 102, 114.5, 112)],
]
DISJOINT = [(10, 10, 30, 40), (50, 60, 90, 80)]
NEARLY_EQUAL = [(20.01, 30.02, 60.02, 89.99), (20, 30, 60, 90)]  # on equal boxes, many formulas divide 0 by 0
LOGITS = [-2, -0.5, 0.5, 2]
TARGETS = [0, 1, 0.9]
TARGET_NAME = re.compile(r"target|^tbox|(^|_)(t?gts?|true|truth)|gt$|label", re.IGNORECASE)
PREDICTION_NAME = re.compile(r"pred|^pbox|logit|output|(^|_)(pd|hat)($|_)", re.IGNORECASE)
STATEMENTS = {"BOX_UNITS": ("pixels", "cells"), "BOX_FORMAT": ("xyxy", "xywh")}

Function = Callable[..., Any]


class Convention(NamedTuple):
    """How a function is called, and what its result means."""

    keywords: dict[str, Any]  # the yaml's options, and those that we set
    target_first: bool
    box_format: str = "xyxy"  # or xywh: the centre and the size
    units: str = ""  # pixels or cells; nothing where the size of the boxes makes no difference
    similarity: bool = False  # the loss is 1 minus the result

    def call(self, function: Function, pred: torch.Tensor, target: torch.Tensor) -> Any:
        return function(target, pred, **self.keywords) if self.target_first else function(pred, target, **self.keywords)

    def box_losses(self, function: Function, pred: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        """Return the loss of each pair of boxes, which are given by their corners."""
        if self.box_format == "xywh":
            pred, target = _centres_and_sizes(pred), _centres_and_sizes(target)
        values = _checked(self.call(function, pred, target), function, "pair of boxes", len(pred)).reshape(-1)
        return 1 - values if self.similarity else values

    def class_losses(self, function: Function, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        # The function may change its arguments in place, and the criterion may change the result.
        values = _checked(self.call(function, logits.clone(), targets.clone()), function, "score", logits.numel())
        return values.reshape(logits.shape).clone()


class Examined(NamedTuple):
    convention: Convention
    results: list[float]  # its values and gradients on the trial, which tell whether an option has an effect


def examine(module: Any, name: str, term: str, options: dict[str, Any]) -> Examined:
    """Try a function of a module as a `box` or a `cls` loss. Raise LossError if it cannot be one."""
    function = getattr(module, name, None)
    if not inspect.isfunction(function):
        raise LossError(f"your loss file has no plain function {name}", "Add the file that defines it.")
    parameters = inspect.signature(function).parameters
    _check_options(name, parameters, options)
    first, second = [*parameters, "", ""][:2]
    target_first = _target_likeness(first) > _target_likeness(second)
    keywords = {**options, REDUCTION: "none"} if REDUCTION in parameters else dict(options)
    convention = Convention(keywords, target_first)
    # Validation builds its criterion where gradients are off. The function may draw random numbers.
    outside_inference = torch.inference_mode(False) if hasattr(torch, "inference_mode") else contextlib.nullcontext()
    with outside_inference, torch.enable_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        if term == "cls":
            return _as_class_loss(function, convention)
        return _as_box_loss(function, convention, {each: _stated(module, each) for each in STATEMENTS})


def _target_likeness(name: str) -> int:
    if PREDICTION_NAME.search(name):
        return -1
    return 1 if TARGET_NAME.search(name) else 0


def _check_options(name: str, parameters: Any, options: dict[str, Any]) -> None:
    known = [each for each in list(parameters)[2:] if each not in (*FORMAT_FLAGS, REDUCTION)]
    for option, value in options.items():
        if option not in known:
            raise LossError(f"{name} has no option {option!r}", f"It takes {', '.join(known) or 'none'}.")
        default = parameters[option].default
        if isinstance(value, str) and isinstance(default, (int, float)):
            raise LossError(
                f"`{option}` of {name} must be a value like {default!r}, not the text {value!r}",
                "YAML reads 1e-2 and anything in quotes as text: write 0.01 or 1.0e-2.",
            )


def _stated(module: Any, name: str) -> str:
    value = getattr(module, name, "")
    if value not in ("", *STATEMENTS[name]):
        first, second = STATEMENTS[name]
        raise LossError(f"your loss file says {name} = {value!r}", f'Write "{first}" or "{second}".')
    return value


class _BoxTrial(NamedTuple):
    """What a function gives for the overlapping pairs in several forms, and for two more pairs."""

    plain: torch.Tensor
    mirrored: torch.Tensor
    smaller: torch.Tensor
    larger: torch.Tensor
    nearly_equal: float
    slopes: torch.Tensor  # of each plain value, as the prediction moves to its target
    gradients: torch.Tensor

    @property
    def reads_boxes_rightly(self) -> bool:
        """A pair and its mirror image give one result. In the wrong format they differ, or no boxes overlap."""
        return _alike(self.plain, self.mirrored) and bool((self.plain != self.nearly_equal).all())


def _try_boxes(function: Function, convention: Convention) -> _BoxTrial:
    """All pairs go into one call, since a function may keep a running mean that moves with each call."""
    plain = torch.tensor(OVERLAPPING, dtype=torch.float32, device="cpu")
    mirrored = 300 - plain.roll(2, -1)
    pairs = torch.cat([plain, mirrored, plain / 16, plain * 4, plain.new_tensor([DISJOINT, NEARLY_EQUAL])])
    pred, target = pairs[:, 0].clone().requires_grad_(), pairs[:, 1]
    values, gradients = _run(function, lambda: convention.box_losses(function, pred * 1, target.clone()), pred)
    count = len(plain)
    slopes = (gradients * (target - pred.detach())).sum(1)[:count]
    same, flipped, smaller, larger = values[:-2].reshape(4, count)
    return _BoxTrial(same, flipped, smaller, larger, values[-1].item(), slopes, gradients)


def _as_box_loss(function: Function, convention: Convention, stated: dict[str, str]) -> Examined:
    name = function.__name__
    convention, trial = _in_its_format(function, convention, stated["BOX_FORMAT"])
    similarity = abs(trial.nearly_equal - 1) < 0.05 and bool((trial.plain < trial.nearly_equal).all())
    if not similarity and not (trial.plain > trial.nearly_equal).all():
        raise LossError(
            f"{name} gives {trial.nearly_equal:.3g} for equal boxes, and {trial.plain[0]:.3g} for different ones",
            "Return a loss, which is lowest for equal boxes. Or return a similarity such as IoU, which is 1 for them.",
        )
    if not (trial.slopes > 0 if similarity else trial.slopes < 0).all():
        raise LossError(
            f"the gradient of {name} does not move a predicted box toward its target",
            "Check its signs. Detach the factors that only weight the loss, and nothing else.",
        )
    if not stated["BOX_UNITS"] and not (_alike(trial.plain, trial.smaller) and _alike(trial.plain, trial.larger)):
        raise LossError(
            f"the result of {name} depends on the size of the boxes, so their units matter",
            'Add the line BOX_UNITS = "pixels" to your file, and add the file again. For grid cells, which code '
            'inside ultralytics gets, write BOX_UNITS = "cells".',
        )
    convention = convention._replace(units=stated["BOX_UNITS"], similarity=similarity)
    return Examined(convention, [*trial.plain.tolist(), *trial.gradients.flatten().tolist()])


def _in_its_format(function: Function, convention: Convention, stated: str) -> tuple[Convention, _BoxTrial]:
    """Try both formats, since many functions ignore their own flag, or have none."""
    flags = [flag for flag in FORMAT_FLAGS if flag in inspect.signature(function).parameters]
    tried, errors = {}, []
    for box_format in STATEMENTS["BOX_FORMAT"]:
        keywords = {**convention.keywords, **{flag: FORMAT_FLAGS[flag] == box_format for flag in flags}}
        candidate = convention._replace(keywords=keywords, box_format=box_format)
        try:
            tried[box_format] = candidate, _try_boxes(function, candidate)
        except LossError as error:
            errors.append(error)
    fitting = [each for each, (_, trial) in tried.items() if trial.reads_boxes_rightly]
    if stated and fitting and stated not in fitting:
        raise LossError(
            f'your loss file says BOX_FORMAT = "{stated}", but {function.__name__} reads its boxes as {fitting[0]}',
            "Delete that line, or correct the function.",
        )
    chosen = stated or next(iter(fitting), "")
    if chosen in tried:
        return tried[chosen]
    if stated or not tried:
        raise errors[0]
    raise LossError(
        f"the box format of {function.__name__} is not clear: it gives another result when both boxes are mirrored",
        'Check its formula. If that is what you want, add the line BOX_FORMAT = "xyxy" (two corners) or '
        'BOX_FORMAT = "xywh" (centre and size) to your file.',
    )


def _as_class_loss(function: Function, convention: Convention) -> Examined:
    try:
        return Examined(convention, _try_scores(function, convention, on_probabilities=False))
    except LossError as error:
        try:
            _try_scores(function, convention, on_probabilities=True)
        except LossError:
            raise error from None
        raise LossError(
            f"{function.__name__} needs probabilities, but a class loss gets logits",
            "Apply .sigmoid() to the prediction in the function's first line.",
        ) from None


def _try_scores(function: Function, convention: Convention, *, on_probabilities: bool) -> list[float]:
    """Try two images, with an anchor for each target and a class for each logit."""
    logits = torch.tensor(LOGITS, dtype=torch.float32, device="cpu").repeat(2, len(TARGETS), 1).requires_grad_()
    targets = logits.new_tensor(TARGETS)[:, None].expand_as(logits)
    scores = logits.sigmoid() if on_probabilities else logits
    values, gradients = _run(function, lambda: convention.class_losses(function, scores, targets), logits)
    background, sure, soft = gradients[0]
    if not ((background > 0).all() and (sure < 0).all()):
        raise LossError(
            f"the gradient of {function.__name__} does not move a score toward its target",
            "Check its signs. It gets the logits first and the targets second, and must return a loss.",
        )
    if not soft[0] < 0:
        raise LossError(
            f"{function.__name__} does not raise a low score whose target is {TARGETS[-1]}",
            "The targets are soft: any number from 0 to 1. Test for `target > 0`, and not for `target == 1`.",
        )
    return [*values.flatten().tolist(), *gradients.flatten().tolist()]


def _run(function: Function, losses: Callable[[], torch.Tensor], by: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the losses and their gradient."""
    name = function.__name__
    try:
        values = losses()
        gradients = torch.autograd.grad(values.sum(), by, allow_unused=True)[0] if values.requires_grad else None
    except LossError:
        raise
    except Exception as error:
        raise LossError(
            f"{name} fails on the CPU with two tensors of shape {tuple(by.shape)}: {type(error).__name__}: {error}",
            "A box loss gets two tensors (N, 4). A class loss gets logits and targets, both (batch, anchors, classes).",
        ) from error
    if gradients is None:
        raise LossError(f"{name} gives no gradient", "Compute the result with torch, and do not detach it.")
    if not (values.isfinite().all() and gradients.isfinite().all()):
        raise LossError(
            f"{name} gives NaN or infinity, in its result or in its gradient",
            "Add a small number such as 1e-7 to each divisor, and inside each root, power and logarithm.",
        )
    return values.detach(), gradients


def _checked(result: Any, function: Function, subject: str, count: int) -> torch.Tensor:
    name = function.__name__
    if not isinstance(result, torch.Tensor):
        raise LossError(
            f"{name} returns a {type(result).__name__}, and not one tensor",
            "Return the finished loss. For an IoU and a weight, that is `(1 - iou) * weight.detach()`.",
        )
    if result.numel() != count:
        raise LossError(
            f"{name} returns the shape {tuple(result.shape)}, and not one value for each {subject} ({count})",
            "Take out any mean() or sum() over them. ultralytics weights the values and adds them up.",
        )
    return result


def _alike(first: torch.Tensor, second: torch.Tensor) -> bool:
    return torch.allclose(first, second, rtol=1e-4, atol=2e-5)


def _centres_and_sizes(corners: torch.Tensor) -> torch.Tensor:
    low, high = corners.chunk(2, -1)
    return torch.cat([(low + high) / 2, high - low], -1)
