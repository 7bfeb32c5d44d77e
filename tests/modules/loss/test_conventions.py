"""A user's function, as people write them, through the trial that finds out how to call it."""

import math
from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F
from torchvision.ops import distance_box_iou_loss, sigmoid_focal_loss
from ultralytics.utils.metrics import bbox_iou

from tests.modules.loss.support import PAIRS
from yoloinject.modules.loss.conventions import examine
from yoloinject.modules.loss.options import LossError

PRED, TARGET = PAIRS[:4, 0], PAIRS[:4, 1]
# From the specification.
IOU = [0.6462, 1.0000, 0.8333, 0.7447]
DIOU = [0.6852, 1.4004, 0.8508, 0.8258]
CIOU = [0.6867, 1.4112, 0.8511, 0.8279]
NWD = [0.7887, 0.9951, 0.8661, 0.1691]


def convention(function, term="box", options=None, **stated):
    return examine(SimpleNamespace(function=function, **stated), "function", term, options or {}).convention


def iou(pred, target):
    return bbox_iou(pred, target, xywh=False)


def ignores_its_flag(box1, box2, xywh=True):
    return bbox_iou(box1, box2, xywh=True)


def centres_only(pred, target, constant=12.8):
    """NWD. It uses only differences, so moving both boxes would not show its format."""
    errors = (pred - target).square()
    return torch.exp(-(errors[:, :2].sum(1) + errors[:, 2:].sum(1) / 4 + 1e-7).sqrt() / constant)


RELATIVE_L1 = [52 / 92, 190 / 60, 65 / 110, 5.5 / 8.5]


def target_first(gt, pred):
    return (pred - gt).abs().sum(1) / (gt[:, 2:] - gt[:, :2]).sum(1)


@pytest.mark.parametrize(
    ("function", "options", "stated", "expected"),
    [
        (bbox_iou, {}, {}, IOU),
        (bbox_iou, {"CIoU": True}, {}, CIOU),
        (distance_box_iou_loss, {}, {}, DIOU),
        (ignores_its_flag, {}, {}, IOU),
        (lambda a, b, reduction="mean": distance_box_iou_loss(a, b, reduction), {}, {}, DIOU),
        (centres_only, {}, {"BOX_UNITS": "pixels"}, NWD),
        (target_first, {}, {}, RELATIVE_L1),
        (lambda box_gt, box: target_first(box_gt, box), {}, {}, RELATIVE_L1),
        (lambda box, predicted: target_first(box, predicted), {}, {}, RELATIVE_L1),
        (lambda pred_length, box: target_first(box, pred_length), {}, {}, RELATIVE_L1),
    ],
)
def test_a_box_function_gets_its_own_format_and_gives_a_loss(function, options, stated, expected):
    losses = convention(function, "box", options, **stated).box_losses(function, PRED, TARGET)
    assert losses.tolist() == pytest.approx(expected, abs=1e-4)


def from_the_top_left(pred, target):
    return iou(*(torch.cat([each[:, :2], each[:, :2] + each[:, 2:]], 1) for each in (pred, target)))


@pytest.mark.parametrize(
    ("function", "stated", "said"),
    [
        (centres_only, {}, 'BOX_UNITS = "pixels"'),
        (centres_only, {"BOX_UNITS": "pixel"}, 'Write "pixels" or "cells"'),
        (iou, {"BOX_FORMAT": "xywh"}, "reads its boxes as xyxy"),
        (from_the_top_left, {}, "box format of from_the_top_left is not clear"),
        (lambda a, b: (1 - iou(a, b)).mean(), {}, "one value for each pair"),
        (lambda a, b: iou(a, b) * iou(a, b)[:, 0], {}, r"shape \(14, 14\)"),
        (lambda a, b: (iou(a, b), 1), {}, "returns a tuple"),
        (lambda a, b: iou(a, b).detach(), {}, "no gradient"),
        (lambda a, b: iou(a, b) - 1, {}, "lowest for equal boxes"),
        (lambda a, b: 2 * iou(a, b).detach() - iou(a, b), {}, "toward its target"),
        (lambda a, b: -iou(a, b).log(), {}, "NaN or infinity"),
        (lambda a, b: iou(a.T, b.T), {}, "two tensors|one value"),
    ],
)
def test_a_box_function_that_would_train_wrongly_is_refused(function, stated, said):
    with pytest.raises(LossError, match=said):
        convention(function, **stated)


def test_an_option_must_be_one_of_the_function_s():
    with pytest.raises(LossError, match="no option 'xywh'"):
        convention(bbox_iou, options={"xywh": True})
    with pytest.raises(LossError, match="not the text '1e-2'"):
        convention(bbox_iou, options={"eps": "1e-2"})


def bce(logits, targets, reduction="mean"):
    return F.binary_cross_entropy_with_logits(logits, targets, reduction=reduction)


def test_a_class_function_is_not_reduced():
    logits, targets = torch.tensor([[[-2, 1, 0.5, -1, 2]]]), torch.tensor([[[0, 0, 0.3, 0.45, 0.8]]])
    focal = convention(sigmoid_focal_loss, "cls").class_losses(sigmoid_focal_loss, logits, targets)
    assert focal.flatten().tolist() == pytest.approx([0.0014, 0.5264, 0.1490, 0.0911, 0.0136], abs=1e-4)
    assert convention(bce, "cls").class_losses(bce, logits, targets)[0, 0, 1] == pytest.approx(math.log(1 + math.e))


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda p, t: F.binary_cross_entropy(p, t, reduction="none"), "needs probabilities"),
        (lambda p, t: bce(p.clamp(0, 1).logit(1e-6), t, "none"), "needs probabilities"),
        (lambda x, t: bce(x, t), "one value for each score"),
        (lambda x, t: -bce(x, t, "none"), "toward its target"),
        (lambda x, t: bce(x, (t == 1).float(), "none"), "targets are soft"),
    ],
)
def test_a_class_function_that_would_train_wrongly_is_refused(function, said):
    with pytest.raises(LossError, match=said):
        convention(function, "cls")


def test_the_trial_works_during_validation_and_leaves_the_random_numbers_alone():
    def noisy(logits, targets):
        return bce(logits, targets, "none") * (1 + torch.rand_like(logits))

    before = torch.get_rng_state()
    with torch.inference_mode():
        assert convention(noisy, "cls").keywords == {}
    assert torch.equal(torch.get_rng_state(), before)
