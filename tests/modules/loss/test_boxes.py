import math

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.modules.loss.support import PAIRS, arguments, box_loss, box_term, grid, random_boxes
from yoloinject.modules.loss.options import BOX_LOSSES, MODIFIERS, modifiers_of

# From each paper's reference code, at 160 × 128 pixels and a running mean of 0.5: the losses of the first four pairs,
# and the first pair's gradient times 1,000. Rows with a modifier that has no code of its own combine two references.
EXPECTED = [
    ("iou", [0.6462, 1.0000, 0.8333, 0.7447], [-6.386, -4.257, -10.720, 4.257]),
    ("giou", [0.7527, 1.7500, 0.8333, 0.8743], [-4.669, -8.397, -15.558, 8.397]),
    ("diou", [0.6852, 1.4004, 0.8508, 0.8258], [-8.021, -3.495, -13.003, 3.764]),
    ("ciou", [0.6867, 1.4112, 0.8511, 0.8279], [-7.893, -3.580, -13.131, 3.849]),
    ("eiou", [0.8012, 1.4834, 1.5452, 0.9492], [-1.979, -10.495, -18.206, 10.764]),
    ("focal_eiou", [0.4765, 0.0000, 0.6308, 0.4796], [-1.177, -6.242, -10.829, 6.402]),
    ("siou", [0.7153, 1.3476, 0.8961, 0.8383], [-7.935, -6.196, -14.641, 2.903]),
    ({"name": "wiou", "version": 1}, [0.6719, 1.4925, 0.8480, 0.8076], [-8.174, -4.336, -12.680, 4.517]),
    ({"name": "wiou", "version": 2}, [0.7638, 2.1107, 1.0947, 0.9856], [-9.293, -4.930, -14.415, 5.135]),
    ("wiou", [0.8661, 1.8905, 1.1086, 1.0572], [-10.537, -5.590, -16.345, 5.822]),
    ("mpdiou", [0.6651, 1.2215, 0.8649, 0.7449], [-6.958, -4.639, -11.768, 4.734]),
    ("shape_iou", [0.6880, 1.4157, 0.8908, 0.8318], [-7.826, -3.796, -13.198, 4.065]),
    ({"name": "shape_iou", "scale": 1}, [0.6852, 1.3979, 0.8863, 0.8183], [-7.737, -3.932, -12.946, 4.224]),
    ("piou", [0.7201, 1.9532, 0.9149, 0.8347], [-8.953, -7.313, -13.286, 7.313]),
    ("piou2", [0.8063, 1.2579, 1.0380, 0.9597], [-13.820, -12.707, -18.671, 12.707]),
    ("nwd", [0.7887, 0.9951, 0.8661, 0.1691], [-4.976, -3.318, -9.123, 4.147]),
    ({"name": "ciou", "nwd": 0.5}, [0.7377, 1.2032, 0.8586, 0.4985], [-6.435, -3.449, -11.127, 3.998]),
    ({"name": "ciou", "alpha": 3}, [0.9558, 1.0642, 0.9954, 0.9839], [-2.405, -1.595, -4.036, 1.596]),
    ({"name": "ciou", "inner": 0.7}, [0.8009, 1.4112, 0.8511, 0.9674], [-8.542, -1.964, -15.867, 2.233]),
    ({"name": "ciou", "focaler": [0, 0.95]}, [0.6681, 1.4112, 0.8423, 0.8145], [-8.229, -3.805, -13.696, 4.073]),
    ({"name": "mpdiou", "inner": 0.7}, [0.7792, 1.2215, 0.8649, 0.8845], [-7.607, -3.022, -14.503, 3.117]),
    ({"name": "wiou", "focaler": [0, 0.95]}, [0.8367, 1.8905, 1.0977, 1.0372], [-10.872, -5.862, -16.954, 6.087]),
    ({"name": "mpdiou", "wise": 3}, [0.8573, 1.5472, 1.1307, 0.9752], [-8.969, -5.979, -15.169, 6.102]),
    ({"name": "siou", "focus": 0.5}, [0.4254, 0.0000, 0.3658, 0.4236], [-4.720, -3.685, -8.708, 1.727]),
]
A = PAIRS[:1].unbind(1)


def all_modifiers(name):
    return {"name": name} | {modifier: MODIFIERS[modifier].default for modifier in modifiers_of(name)}


VARIETY = [
    *BOX_LOSSES,
    *(all_modifiers(name) for name in BOX_LOSSES if modifiers_of(name)),
    {"name": "wiou", "version": 2},
    {"name": "wiou", "base": 1.4, "delta": 5},
    {"name": "shape_iou", "scale": 0.5},
    {"name": "shape_iou", "scale": 5},
    {"name": "siou", "theta": 1, "alpha": 0.5},
    {"name": "eiou", "alpha": 20},
]


def gradient(loss, pred, target):
    pred = pred.clone().requires_grad_()
    return torch.autograd.grad(box_term(loss, pred, target), pred)[0]


@pytest.mark.parametrize(("choice", "values", "slopes"), EXPECTED, ids=[str(row[0]) for row in EXPECTED])
def test_values_and_gradient_are_the_references(choice, values, slopes):
    loss = box_loss(choice)
    for anchor in 3, 330, 419:  # one on each level
        found = [box_term(loss, pred[None], target[None], where=[anchor]).item() for pred, target in PAIRS]
        assert found == pytest.approx([*values, 0], abs=1e-4)
    assert (1000 * gradient(loss, *A))[0].tolist() == pytest.approx(slopes, abs=0.002)


def test_the_table_has_every_loss_and_modifier():
    choices = [row[0] for row in EXPECTED]
    assert {choice for choice in choices if isinstance(choice, str)} == BOX_LOSSES.keys()
    assert {option for choice in choices if isinstance(choice, dict) for option in choice} >= MODIFIERS.keys()


# The first pair: an IoU of 1176 / 3324, centres 17 and 1 apart, sides of 40 × 60 and 50 × 42, within 62 × 60.
IOU, CENTRES, NWD_DISTANCE = 1176 / 3324, 290 / 7444, math.sqrt(290 + (100 + 324) / 4)
INNER_IOU = 14.5 * 29.4 / (0.49 * (2400 + 2100) - 14.5 * 29.4)  # at a ratio of 0.7
EDGES = (12 / 50 + 22 / 50 + 8 / 42 + 10 / 42) / 4
ANGLE = 2 - 34 / 290
SIOU_DISTANCE = 2 - math.exp(-ANGLE * 289 / 62**2) - math.exp(-ANGLE / 60**2)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"name": "focal_eiou", "gamma": 2}, 0.8012 * IOU**2),
        ({"name": "siou", "theta": 1}, 1 - IOU + (SIOU_DISTANCE + 2 - math.exp(-0.2) - math.exp(-0.3)) / 2),
        ({"name": "wiou", "base": 1.7, "delta": 2.7}, 0.6719 * 2 * (1 - IOU) / (2.7 * 1.7 ** (2 * (1 - IOU) - 2.7))),
        ({"name": "piou2", "lam": 1}, 0.7201 * 3 * math.exp(-EDGES) * math.exp(-math.exp(-2 * EDGES))),
        ({"name": "nwd", "constant": 30}, 1 - math.exp(-NWD_DISTANCE / 30)),
        ({"name": "iou", "focaler": [0.2, 0.6]}, 1 - (IOU - 0.2) / 0.4),
        ({"name": "diou", "wise": 2, "alpha": 2}, (1 - IOU**2 + CENTRES**2) * math.sqrt(2 * (1 - IOU))),
        ({"name": "iou", "nwd": 0.25, "focus": 1}, 0.75 * (1 - IOU) * IOU + 0.25 * 0.7887),
        ({"name": "iou", "focaler": [0, 0.5], "inner": 0.7, "focus": 1}, (1 - INNER_IOU / 0.5) * IOU),
    ],
    ids=str,
)
def test_other_settings_against_sums_by_hand(choice, expected):
    assert box_term(box_loss(choice), *A).item() == pytest.approx(expected, abs=2e-4)


def test_alpha_raises_eious_side_fractions_whole():
    assert box_term(box_loss({"name": "eiou", "alpha": 3}), *PAIRS[2:3].unbind(1)) == pytest.approx(1.0988, abs=1e-4)


def test_nwd_in_cells_gives_what_pasted_copies_give():
    loss = box_loss({"name": "nwd", "units": "cells"})
    found = [box_term(loss, *A, where=[anchor]).item() for anchor in (0, 419)]
    assert found == pytest.approx([0.1766, 0.0474], abs=1e-4)


def test_giou_does_not_reward_an_inverted_box():
    assert box_term(box_loss("giou"), torch.tensor([[40.0, 40, -30, -30]]), torch.tensor([[2.0, 2, 8, 9]])) == 1


def test_piou_turns_a_mirrored_box_back():
    slopes = gradient(box_loss("piou"), torch.tensor([[50.0, 20, 30, 40]]), torch.tensor([[30.0, 20, 50, 40]]))[0]
    assert slopes[0] > 0 > slopes[2]


def test_ciou_is_ultralytics_own_and_the_second_term_is_untouched():
    loss, pred = box_loss("ciou"), random_boxes(300).requires_grad_()
    passed = arguments(grid(loss), pred, random_boxes(300), weights=torch.rand(300))
    ours, stock = loss(*passed), loss.stock(*passed)
    assert ours[0].item() == pytest.approx(stock[0].item(), abs=1e-6)
    assert torch.equal(ours[1], stock[1])
    slopes = [torch.autograd.grad(terms[0], pred, retain_graph=True)[0] for terms in (ours, stock)]
    torch.testing.assert_close(*slopes, rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize(
    ("strides", "width", "height"),
    [((4, 8, 16, 32), 96, 160), ((8, 16, 32, 64), 256, 64), ((32, 16, 8), 32, 32), ((16,), 48, 16)],
)
def test_pixels_are_recovered_from_the_anchors_alone(strides, width, height):
    loss = box_loss("mpdiou", strides=strides)
    anchors = grid(loss, width, height)
    cells = torch.rand(len(anchors.points), 4)
    pairs = loss.in_pixels(cells, cells, anchors.points, torch.arange(len(cells)))
    assert torch.equal(pairs.pred, cells * anchors.stride)
    assert pairs.image.tolist() == [width, height]


# Few distinct values, so that points, lines, shared edges and inverted boxes are common.
COORDINATES = st.sampled_from([0, 1e-7, -1e-7, 1e-3, 8, 8.5, 400, -400, 4000]) | st.floats(-4096, 4096, width=32)
BOXES = st.tuples(COORDINATES, COORDINATES, COORDINATES, COORDINATES)
LOSSES = [box_loss(choice, mean=mean) for choice, mean in zip(VARIETY, [0.5, 0.0] * len(VARIETY), strict=False)]


@settings(max_examples=10)
@given(st.lists(st.tuples(BOXES, BOXES), min_size=40, max_size=40))
@example([((5, 5, 5, 5), (5, 5, 5, 5)), ((0, 0, 9, 9), (4, 4, 4, 4)), ((4, 4, 4, 4), (0, 0, 9, 9))])
@example([((1, 2, 3, 4), (1, 2, 3, 4)), ((0, 0, 8, 8), (2, 2, 6, 6)), ((0, 1e-7, 5, 0), (0, 0, 5, 5))])
@example([((4000, 4000, 5, 5), (5, 5, 5, 5)), ((400, 0, 5, 9), (2, 2, 8, 9))])
def test_degenerate_and_inverted_boxes_give_finite_values_and_gradients(boxes):
    pred, target = torch.tensor(boxes, dtype=torch.float32).unbind(1)
    target = target.reshape(-1, 2, 2).sort(1).values.reshape(-1, 4)  # a label is never inverted
    passed = arguments(grid(LOSSES[0]), pred.requires_grad_(), target)
    for loss in LOSSES:
        term = loss(*passed)[0]
        slopes = torch.autograd.grad(term, pred, retain_graph=True)[0]
        assert term.isfinite() and slopes.isfinite().all(), (loss.name, loss.options)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision_gives_the_fp32_result_on_large_boxes(dtype):
    # Whole cells, which half precision holds exactly. Their areas in pixels are beyond fp16.
    pred, target = ((random_boxes(50, largest=600) / 32).ceil() * 32 for _ in range(2))
    pred[0], target[0] = torch.tensor([[0, 0, 448, 448], [32, 32, 416, 416]])  # concentric
    pred[:, 2:] += 32
    target[:, 2:] += 32
    pred.requires_grad_()
    for choice in VARIETY:
        loss = box_loss(choice)
        expected = loss(*arguments(grid(loss), pred, target))[0]
        with torch.autocast("cpu", dtype=dtype):
            term = loss(*arguments(grid(loss, dtype=dtype), pred, target))[0]
        assert term.dtype == torch.float32 and term == expected, choice
        assert torch.autograd.grad(term, pred)[0].isfinite().all(), choice
