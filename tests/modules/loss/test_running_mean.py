import pytest
import torch

from tests.modules.loss.support import PAIRS, box_loss, box_term

PRED, TARGET = PAIRS.unbind(1)


def means(loss):
    return loss.heads[0].wiou_mean.tolist()


@pytest.mark.parametrize("one_to_one", [False, True])
def test_training_moves_the_criterions_own_element_and_then_uses_it(one_to_one):
    loss = box_loss("wiou", mean=1.0, training=True, one_to_one=one_to_one)
    term = box_term(loss, PRED, TARGET, weights=torch.tensor([1.0, 0, 0, 0, 0]))  # the mean ignores the weights
    assert term.item() == pytest.approx(0.6570, abs=1e-4)
    assert means(loss) == pytest.approx([1, 0.996448] if one_to_one else [0.996448, 1], abs=1e-6)


def test_wise_follows_the_modified_overlap_before_alpha():
    choice = {"name": "giou", "wise": 2, "momentum": 1, "focaler": [0, 0.5], "alpha": 3}
    loss = box_loss(choice, training=True)
    box_term(loss, PRED[:1], TARGET[:1])
    assert means(loss)[0] == pytest.approx(1 - 2 * 1176 / 3324)


def test_validation_never_writes():
    validating, measuring = box_loss("wiou").train(), box_loss("wiou", training=True)
    box_term(validating, PRED, TARGET)
    with torch.no_grad():
        box_term(measuring, PRED, TARGET)
    assert means(validating) == means(measuring) == [0.5, 0.5]


def test_no_foreground_gives_zero_and_keeps_the_mean():
    loss, nothing = box_loss("wiou", training=True), torch.zeros(0, 4, requires_grad=True)
    term = box_term(loss, nothing, nothing.detach())
    assert term == 0 and term.requires_grad
    assert means(loss) == [0.5, 0.5]


def test_one_bad_batch_does_not_spoil_the_mean():
    loss = box_loss("wiou", training=True)
    assert box_term(loss, torch.full_like(PRED, torch.nan), TARGET).isnan()
    assert means(loss) == [0.5, 0.5]


def test_the_mean_is_found_again_after_a_cast():
    loss = box_loss("wiou", mean=1.0, training=True)
    box_term(loss, PRED[:0], TARGET[:0])
    loss.heads[0].half().float()
    box_term(loss, PRED, TARGET)
    assert means(loss)[0] == pytest.approx(0.996448, abs=1e-6)
