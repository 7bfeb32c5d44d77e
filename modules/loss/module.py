"""Box and class losses, chosen by each model's yaml.

    injected_loss:
      box: {name: wiou, inner: 0.7}  # or just a name
      cls: slide                     # either may be left out

`box: {own: my_iou.bbox_iou, gamma: 0.5}` chooses a function of your own, in injected_my_iou.py.
The assigner, the other terms and the gains stay stock, and so does every model whose yaml has no such key.
`yoloinject show wiou` gives a loss's formula, paper and options.
"""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec, module_from_spec
from inspect import getattr_static
from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import Conv

from .._shared.precision import without_autocast
from .boxes import BoxPairs, pair_losses
from .classes import class_losses
from .conventions import examine
from .options import GUARD, KEY, RUNNING_MEAN, Choice, Choices, LossError, OwnChoice, read_losses, wise_version

Conv_needs_injected_loss = Conv

PACKAGE = __name__.rpartition(".nn.")[0]
CRITERION_MODULES = ("utils.loss", "yolo.utils.loss", "yolo.v8.detect.train")  # the newest layout first


# Checkpoints of older releases pickle the criterion, so these classes keep their names and attributes for good.
class InjectedClassLoss(nn.Module):
    """Takes the place of the criterion's `bce`. It does not reduce, since the criterion does."""

    def __init__(self, choice: Choice) -> None:
        super().__init__()
        self.name, self.options = choice

    def forward(self, pred_scores: torch.Tensor, target_scores: torch.Tensor) -> torch.Tensor:
        return class_losses(self.name, self.options, pred_scores, target_scores)


class InjectedBoxLoss(nn.Module):
    """Wraps the criterion's `bbox_loss`: computes the box term anew, and keeps the DFL or L1 term."""

    def __init__(self, choice: Choice, stock: nn.Module, head: nn.Module, one_to_one: bool) -> None:
        super().__init__()
        self.name, self.options = choice
        self.stock = stock
        self.heads: tuple[Any] = (head,)  # in a tuple, so that it does not become a submodule
        self.one_to_one = one_to_one

    def forward(
        self,
        pred_dist: torch.Tensor,
        pred_bboxes: torch.Tensor,
        anchor_points: torch.Tensor,
        target_bboxes: torch.Tensor,
        target_scores: torch.Tensor,
        target_scores_sum: torch.Tensor,
        fg_mask: torch.Tensor,
        *args: Any,
        **kwargs: Any,
    ) -> tuple[torch.Tensor, ...]:
        usual = pred_dist, pred_bboxes, anchor_points, target_bboxes, target_scores, target_scores_sum, fg_mask
        _, *other_terms = self.stock(*usual, *args, **kwargs)

        images, anchors = fg_mask.nonzero(as_tuple=True)
        pairs = self.in_pixels(pred_bboxes[images, anchors], target_bboxes[images, anchors], anchor_points, anchors)
        weight = target_scores[images, anchors].float().sum(-1)
        return ((self.losses(pairs) * weight).sum() / target_scores_sum, *other_terms)

    def losses(self, pairs: BoxPairs) -> torch.Tensor:
        overlap = pairs.overlap(self.options)
        mean = self.running_mean(1 - overlap.detach()) if wise_version(self.options) > 1 else None
        return pair_losses(self.name, self.options, pairs, overlap, mean)

    def in_pixels(
        self, pred: torch.Tensor, target: torch.Tensor, anchor_points: torch.Tensor, anchors: torch.Tensor
    ) -> BoxPairs:
        """Convert the boxes of some anchors from grid cells. Only the newest releases pass the strides."""
        points = anchor_points.float()
        levels = (points == 0.5).all(1).cumsum(0) - 1  # each level begins at (0.5, 0.5)
        strides = self.heads[0].stride.to(points)[levels, None]
        image = ((points + 0.5) * strides).amax(0)
        stride = strides[anchors]
        return BoxPairs(pred.float() * stride, target.float() * stride, stride[:, 0], image)

    def running_mean(self, errors: torch.Tensor) -> torch.Tensor:
        """Return WIoU's running mean. In training, move it towards the mean of these errors first."""
        head = self.heads[0]
        mean: torch.Tensor = getattr(head, RUNNING_MEAN)[int(self.one_to_one)]  # read anew, as a cast replaces it
        if head.training and torch.is_grad_enabled():  # the criterion is no module, so eval() never reaches `self`
            step = self.options["momentum"] * (errors.mean() - mean)
            mean += torch.where(step.isfinite(), step, torch.zeros_like(step))  # the mean of no errors is NaN
        return mean.float()


class InjectedOwnLoss:
    """A function of the user's, and how to call it. It holds only names, so checkpoints load without the file."""

    def __init__(self, choice: OwnChoice, term: str) -> None:
        self.file, self.name = f"injected_{choice.key}", choice.function
        spec = find_spec(f".{self.file}", __package__)
        if not spec or not spec.loader:
            raise LossError(
                f"the yaml chooses the loss {choice.key}, which is somebody's own, and {PACKAGE} does not have it",
                f"Add the file that defines {choice.function}: `yoloinject add FILE.py --key {choice.key}`.",
            )
        copy = module_from_spec(spec)  # the trial must not move a running mean that the real module keeps
        spec.loader.exec_module(copy)
        self.convention = examine(copy, self.name, term, choice.options).convention

    @property
    def function(self) -> Any:
        return getattr(import_module(f".{self.file}", __package__), self.name)


class InjectedOwnClassLoss(nn.Module):
    def __init__(self, choice: OwnChoice) -> None:
        super().__init__()
        self.own = InjectedOwnLoss(choice, "cls")

    def forward(self, pred_scores: torch.Tensor, target_scores: torch.Tensor) -> torch.Tensor:
        with without_autocast(pred_scores):
            return self.own.convention.class_losses(self.own.function, pred_scores.float(), target_scores.float())


class InjectedOwnBoxLoss(InjectedBoxLoss):
    def __init__(self, choice: OwnChoice, stock: nn.Module, head: nn.Module) -> None:
        super().__init__(Choice(choice.key, {}), stock, head, one_to_one=False)
        self.own = InjectedOwnLoss(choice, "box")

    def losses(self, pairs: BoxPairs) -> torch.Tensor:
        pred, target = pairs.pred, pairs.target
        if not len(pred):  # the function may take a mean or a maximum
            return pred.sum(1)
        if self.own.convention.units == "cells":
            pred, target = pred / pairs.stride[:, None], target / pairs.stride[:, None]
        with without_autocast(pred):
            return self.own.convention.box_losses(self.own.function, pred, target)


def prepare_injected_loss(d: dict[str, Any], head: nn.Module) -> None:
    """Check a yaml's losses, and give the head the state that they need. `parse_model` calls this for every model."""
    guarded = any(row[2] == GUARD for row in d["backbone"] + d["head"])
    if KEY not in d:
        if guarded:
            raise LossError(
                f"the yaml has a {GUARD} layer, but no `{KEY}` key",
                "Check the spelling of the key. To train with the stock loss, rename that layer to Conv.",
            )
        return
    if not guarded:
        raise LossError(
            f"the yaml has the `{KEY}` key, but no {GUARD} layer, so a stock ultralytics would ignore the key",
            f"Rename the first Conv layer to {GUARD}. It is the same class.",
        )
    choices = _choices_for(d, head)
    if not _criterion_is_hooked():
        raise LossError(
            f"the detection loss of {PACKAGE} no longer reads `{KEY}`, so this model would train with the stock loss",
            "Run `yoloinject sync` to restore the edit.",
        )
    for term, choice in choices._asdict().items():
        if isinstance(choice, OwnChoice):
            InjectedOwnLoss(choice, term)  # refuses now, and not at the first training step
    if isinstance(choices.box, Choice) and wise_version(choices.box.options) > 1:
        head.register_buffer(RUNNING_MEAN, torch.ones(2))  # for the one-to-many and the one-to-one criterion


def use_injected_loss(criterion: Any, model: Any) -> None:
    """Give a criterion the losses that its model's yaml names. Its constructor calls this last."""
    head = model.model[-1]
    box, cls = _choices_for(model.yaml, head)
    if cls:
        criterion.bce = InjectedOwnClassLoss(cls) if isinstance(cls, OwnChoice) else InjectedClassLoss(cls)
    if isinstance(box, OwnChoice):
        criterion.bbox_loss = InjectedOwnBoxLoss(box, criterion.bbox_loss, head)
    elif box:
        if wise_version(box.options) > 1 and not hasattr(head, RUNNING_MEAN):
            raise LossError(
                f"this model was built without the running mean that its {box.name} loss needs",
                "Build it again from a yaml that names the loss, then load the weights into it.",
            )
        one_to_one = any(getattr(criterion.assigner, name, None) == 1 for name in ("topk", "topk2"))
        criterion.bbox_loss = InjectedBoxLoss(box, criterion.bbox_loss, head, one_to_one)


def _choices_for(d: dict[str, Any], head: nn.Module) -> Choices:
    """Read a yaml's losses, and refuse those that have no meaning for its head."""
    choices = read_losses(d[KEY])
    lineage = [cls.__name__ for cls in type(head).__mro__]
    if "Detect" not in lineage:
        raise LossError(
            f"`{KEY}` changes the loss of a Detect head, and this model ends in {lineage[0]}",
            f"Use a detect, segment, pose or OBB model of YOLO, or remove the key and rename {GUARD} to Conv.",
        )
    if choices.box and any("OBB" in name for name in lineage):
        raise LossError(
            f"{choices.box[0]} is a loss for upright boxes, and the boxes of {lineage[0]} are rotated",
            f"Remove `box` from `{KEY}`. A `cls` loss works on this head.",
        )
    return choices


def _criterion_is_hooked() -> bool:
    """Tell whether a criterion's constructor still calls `use_injected_loss`. Reverting its file removes the call."""
    for name in CRITERION_MODULES:
        path = f"{PACKAGE}.{name}"
        try:
            module = import_module(path)
        except ModuleNotFoundError as error:
            if f"{path}.".startswith(f"{error.name}."):
                continue  # another release's layout
            raise
        constructors = [getattr_static(cls, "__init__") for cls in vars(module).values() if isinstance(cls, type)]
        if any("use_injected_loss" in each.__code__.co_names for each in constructors if hasattr(each, "__code__")):
            return True
    return False
