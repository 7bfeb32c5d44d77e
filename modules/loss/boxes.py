"""The box losses and their modifiers. Each gives one value for each pair of boxes."""

from __future__ import annotations

import math
from typing import Any, Callable

import torch

from .options import wise_version

EPS = 1e-7
# No penalty reaches this unless the prediction is inverted. Then it has no bound, and exp or a power would overflow.
LARGEST_PENALTY = 2.0


class BoxPairs:
    """N predictions and their targets, as fp32 corners in pixels. Sizes and offsets are (N, 2), x before y."""

    def __init__(self, pred: torch.Tensor, target: torch.Tensor, stride: torch.Tensor, image: torch.Tensor) -> None:
        self.pred, self.target = pred, target  # (N, 4)
        self.stride = stride  # (N), of each prediction's level
        self.image = image  # width and height
        self.size, self.target_size = _size(pred), _size(target)
        self.offset = _centre(pred) - _centre(target)
        self.enclosing = torch.max(pred[:, 2:], target[:, 2:]) - torch.min(pred[:, :2], target[:, :2])
        self.distance2 = self.offset.square().sum(1)  # between the centres, squared
        self.diagonal2 = self.enclosing.square().sum(1) + EPS  # of the enclosing box, squared
        self.iou, self.union = _iou_and_union(pred, target)

    def overlap(self, options: dict[str, Any]) -> torch.Tensor:
        """Return the IoU as `inner` and `focaler` change it."""
        iou = self.iou
        if "inner" in options:
            iou, _ = _iou_and_union(_scaled(self.pred, options["inner"]), _scaled(self.target, options["inner"]))
        if "focaler" in options:
            low, high = options["focaler"]
            iou = ((iou - low) / max(high - low, EPS)).clamp(0, 1)
        return iou

    def size_error(self) -> torch.Tensor:
        """Return the difference of each side as a share of the longer one."""
        return (self.size - self.target_size).abs() / (torch.max(self.size, self.target_size) + EPS)


def pair_losses(
    name: str, options: dict[str, Any], pairs: BoxPairs, overlap: torch.Tensor, mean: torch.Tensor | None
) -> torch.Tensor:
    """Return the loss of each pair. `mean` is the running mean of 1 - overlap, for the losses that have one."""
    loss = BOX_FORMULAS[name](pairs, overlap, options)
    if mean is not None:
        loss = loss * _wise_factor((1 - overlap.detach()) / (mean + EPS), options)
    if "focus" in options:
        loss = loss * pairs.iou.detach() ** options["focus"]
    if "nwd" in options:
        loss = (1 - options["nwd"]) * loss + options["nwd"] * _nwd(pairs, overlap, options)
    return loss


def _size(boxes: torch.Tensor) -> torch.Tensor:
    return boxes[:, 2:] - boxes[:, :2]


def _centre(boxes: torch.Tensor) -> torch.Tensor:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _area(size: torch.Tensor) -> torch.Tensor:
    """An inverted box has no area. With a negative one, GIoU would reward inversion."""
    width, height = size.clamp(min=0).unbind(1)
    return width * height


def _scaled(boxes: torch.Tensor, ratio: float) -> torch.Tensor:
    centre, half = _centre(boxes), _size(boxes) * (ratio / 2)
    return torch.cat((centre - half, centre + half), 1)


def _iou_and_union(pred: torch.Tensor, target: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    intersection = _area(torch.min(pred[:, 2:], target[:, 2:]) - torch.max(pred[:, :2], target[:, :2]))
    union = _area(_size(pred)) + _area(_size(target)) - intersection
    return intersection / (union + EPS), union


def _penalised(overlap: torch.Tensor, options: dict[str, Any], *penalties: torch.Tensor) -> torch.Tensor:
    """Return 1 - overlap + the penalties, each of them raised to the power `alpha` if that is given."""
    terms = [overlap, *penalties]
    if "alpha" in options:
        terms = [(term.clamp(0, LARGEST_PENALTY) + EPS) ** options["alpha"] for term in terms]
    loss: torch.Tensor = 1 - terms[0] + sum(terms[1:])
    return loss


def _wise_factor(beta: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    """Return WIoU's weight for a pair that is `beta` times as bad as the usual one."""
    if wise_version(options) == 2:
        return beta.sqrt()
    delta = max(options["delta"], EPS)
    return beta / delta * torch.pow(options["base"], delta - beta)


def _iou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    return _penalised(overlap, options)


def _giou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    enclosing = _area(pairs.enclosing)
    return _penalised(overlap, options, (enclosing - pairs.union) / (enclosing + EPS))


def _diou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    return _penalised(overlap, options, pairs.distance2 / pairs.diagonal2)


def _ciou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    v = 4 / math.pi**2 * (_aspect_angle(pairs.target_size) - _aspect_angle(pairs.size)).square()
    k = (v / (1 - pairs.iou + v + EPS)).detach()
    return _penalised(overlap, options, pairs.distance2 / pairs.diagonal2, k * v)


def _aspect_angle(size: torch.Tensor) -> torch.Tensor:
    width, height = size.unbind(1)
    return torch.atan(width / torch.where(height < 0, height - EPS, height + EPS))


def _eiou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    sides = (pairs.size - pairs.target_size).square() / (pairs.enclosing.square() + EPS)
    return _penalised(overlap, options, pairs.distance2 / pairs.diagonal2, *sides.unbind(1))


def _focal_eiou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    return _eiou(pairs, overlap, options) * pairs.iou.detach().pow(options["gamma"])


def _siou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    dx, dy = pairs.offset.unbind(1)
    angle = 2 - 2 * (dx * dy).abs() / (pairs.distance2 + EPS)  # the paper's, without its root and arcsine
    distance = 1 - torch.exp(-angle[:, None] * pairs.offset.square() / (pairs.enclosing.square() + EPS))
    shape = (1 - torch.exp(-pairs.size_error())) ** options["theta"]
    return _penalised(overlap, options, (distance + shape).sum(1) / 2)


def _wiou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    """Version 1. The later ones multiply it by `_wise_factor`."""
    return (pairs.distance2 / pairs.diagonal2.detach()).clamp(max=LARGEST_PENALTY).exp().mul(1 - overlap)


def _mpdiou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    return _penalised(overlap, options, (pairs.pred - pairs.target).square().sum(1) / pairs.image.square().sum())


def _shape_iou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    width, height = pairs.target_size.pow(options["scale"]).unbind(1)
    a = 2 * width / (width + height + EPS)
    weights = torch.stack((2 - a, a), 1)  # crossed on purpose: the height's weight goes with x
    distance = (weights * pairs.offset.square()).sum(1) / pairs.diagonal2
    shape = ((1 - torch.exp(-weights * pairs.size_error())) ** 4).sum(1) / 2
    return _penalised(overlap, options, distance, shape)


def _edge_error(pairs: BoxPairs) -> torch.Tensor:
    """PIoU's P. The corners are not sorted, since a mirrored box would then get no gradient."""
    return ((pairs.pred - pairs.target).abs() / (pairs.target_size.repeat(1, 2) + EPS)).mean(1)


def _piou(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    return _penalised(overlap, options, 1 - torch.exp(-_edge_error(pairs).square()))


def _piou2(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    x: torch.Tensor = options["lam"] * torch.exp(-_edge_error(pairs))
    return 3 * x * torch.exp(-x.square()) * _piou(pairs, overlap, options)


def _nwd(pairs: BoxPairs, overlap: torch.Tensor, options: dict[str, Any]) -> torch.Tensor:
    distance = (pairs.distance2 + (pairs.size - pairs.target_size).square().sum(1) / 4 + EPS).sqrt()
    if options["units"] == "cells":
        distance = distance / pairs.stride
    loss: torch.Tensor = 1 - torch.exp(-distance / max(options["constant"], EPS))
    return loss


BOX_FORMULAS: dict[str, Callable[[BoxPairs, torch.Tensor, dict[str, Any]], torch.Tensor]] = {
    "iou": _iou,
    "giou": _giou,
    "diou": _diou,
    "ciou": _ciou,
    "eiou": _eiou,
    "focal_eiou": _focal_eiou,
    "siou": _siou,
    "wiou": _wiou,
    "mpdiou": _mpdiou,
    "shape_iou": _shape_iou,
    "piou": _piou,
    "piou2": _piou2,
    "nwd": _nwd,
}
