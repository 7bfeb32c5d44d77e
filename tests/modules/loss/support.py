"""Put chosen boxes through the real wrapper, around ultralytics' own BboxLoss and anchors."""

from types import SimpleNamespace

import torch
from torch import nn
from ultralytics.utils.loss import BboxLoss
from ultralytics.utils.tal import make_anchors

from yoloinject.modules.loss.module import InjectedBoxLoss, InjectedClassLoss
from yoloinject.modules.loss.options import read_losses

# Corners in pixels, the prediction first: overlapping, disjoint, contained, tiny and identical.
PAIRS = torch.tensor(
    [
        [(10, 20, 50, 80), (22, 28, 72, 70)],
        [(10, 10, 30, 40), (50, 60, 90, 80)],
        [(30, 35, 50, 60), (20, 20, 80, 70)],
        [(100, 100, 104, 103), (101, 101, 104.5, 106)],
        [(20, 30, 60, 90), (20, 30, 60, 90)],
    ]
)


def class_loss(choice):
    return InjectedClassLoss(read_losses({"cls": choice}).cls)


def box_loss(choice, mean=0.5, training=False, one_to_one=False, strides=(8, 16, 32)):
    """Return the wrapper. Its head has only what the wrapper reads, and by default the running mean is frozen."""
    head = nn.Module().train(training)
    head.stride = torch.tensor(strides, dtype=torch.float32)
    head.register_buffer("wiou_mean", torch.full((2,), mean))
    return InjectedBoxLoss(read_losses({"box": choice}).box, BboxLoss(16), head, one_to_one)


def grid(loss, width=160, height=128, dtype=torch.float32):
    strides = loss.heads[0].stride
    maps = [torch.empty(1, 0, height // int(stride), width // int(stride), dtype=dtype) for stride in strides]
    points, stride = make_anchors(maps, strides)
    return SimpleNamespace(points=points, stride=stride, size=torch.tensor([height, width], dtype=dtype))


def arguments(anchors, pred, target, weights=None, where=None):
    """Return what a criterion passes for these boxes in pixels. By default they are spread over all levels."""
    count, dtype = len(anchors.points), anchors.points.dtype
    where = torch.linspace(0, count - 1, len(pred)).long() if where is None else torch.tensor(where)
    foreground = torch.zeros(1, count, dtype=torch.bool)
    foreground[0, where] = True
    scores = torch.zeros(1, count, 2)
    scores[0, where, 1] = 1.0 if weights is None else weights

    def in_cells(boxes):
        return torch.zeros(count, 4).index_put((where,), boxes)[None] / anchors.stride

    return (
        torch.zeros(1, count, 64, dtype=dtype),
        in_cells(pred).to(dtype),
        anchors.points,
        in_cells(target),
        scores,
        scores.sum().clamp(min=1),
        foreground,
        anchors.size,
        anchors.stride,
    )


def box_term(loss, pred, target, **placement):
    return loss(*arguments(grid(loss), pred, target, **placement))[0]


def random_boxes(count, largest=60):
    corner = torch.rand(count, 2) * 60
    return torch.cat((corner, corner + 2 + torch.rand(count, 2) * largest), 1)
