"""Compare the outputs of a whole model in two runtimes."""

from __future__ import annotations

import math
from typing import Any, List

import torch

from ..tensors import tensors_in

Outputs = List[List[torch.Tensor]]  # for each image, the model's outputs

TOLERANCE = 1e-3  # of how much a channel changes from one image to the next
ROUNDING = 1e-5  # what the error of a sound row comes to, in the same measure
NUDGE = 1e-5  # a change of the image that has several times the effect of a runtime's rounding


def outputs_in_torch(model: Any, images: torch.Tensor) -> Outputs:
    with torch.no_grad():
        return [[each.clone() for each in tensors_in(model(image[None].clone()))] for image in images]


def first_wrong_output(model: Any, images: torch.Tensor, expected: Outputs, found: Outputs) -> int | None:
    """Return the number of the output in which a fault first shows, or None if all are right."""
    head = model.model[-1]
    errors = _errors(expected, found, head)
    if max(errors) <= TOLERANCE:
        return None
    # A deep model with random weights magnifies rounding, so see how far this one does.
    nudged = outputs_in_torch(model, images + NUDGE * torch.randn_like(images))
    allowed = [max(TOLERANCE, each) for each in _errors(expected, nudged, head)]
    wrong = [index for index, error in enumerate(errors) if error > allowed[index]]
    if not wrong:
        return None
    # A small error grows from row to row, and may pass the limit only later. It arose where it leaps.
    return max(range(wrong[0] + 1), key=lambda index: errors[index] / max([ROUNDING, *errors[:index]]))


def _errors(expected: Outputs, found: Outputs, head: Any) -> list[float]:
    return [_error(torch.cat(ours), theirs, head) for ours, theirs in zip(zip(*expected), zip(*found))]


def _error(expected: torch.Tensor, outputs: tuple[torch.Tensor, ...], head: Any) -> float:
    """Return the error of one output: that of its worst channel, on its best image.

    The error is held against how much that channel depends on the image. Its size would say little: most of a box
    is its anchor's place, whatever the rows before it compute.
    """
    if any(each.squeeze().shape != expected[0].squeeze().shape for each in outputs):
        return math.inf
    found = torch.stack(outputs).reshape(expected.shape)
    if not expected.is_floating_point():  # a map of classes, in which a near tie may fall either way
        return float((found != expected).float().mean())
    if _is_ranked(expected, head):
        expected, found = (each.sort(1)[0].transpose(1, 2) for each in (expected, found))
    if expected.dim() < 3:
        expected, found = expected.reshape(len(outputs), 1, -1), found.reshape(len(outputs), 1, -1)
    expected, found = expected.flatten(2), found.flatten(2)
    signal = (expected - expected.roll(1, 0)).abs().mean((0, 2))
    scale = signal + 1e-3 * expected.abs().mean((0, 2)) + 1e-4  # some channels are constant
    errors = (found - expected).abs().mean(2) / scale
    errors[~found.isfinite().all(2)] = math.inf
    errors[:, ~scale.isfinite()] = 0  # torch's own output is not finite, which the training step reports
    return float(errors.amax(1).min())


def _is_ranked(output: torch.Tensor, head: Any) -> bool:
    """Tell whether an output lists the best detections, among which near ties may come in either order."""
    counts = (getattr(head, "max_det", None), getattr(head, "num_queries", None))
    return output.dim() == 3 and output.shape[1] in counts and output.shape[2] != output.shape[1]
