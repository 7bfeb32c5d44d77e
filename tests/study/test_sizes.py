from types import SimpleNamespace

import pytest
import torch

from yoloinject.probes.training.sizes import Boxes

# In a 100-pixel input shrunk from 400 pixels, these are 20, 60 and 160 pixels wide: small, medium and large.
SMALL, MEDIUM, LARGE = [0, 0, 5, 5], [10, 10, 25, 25], [50, 50, 90, 90]


def ap_by_size(labels, found, as_dict=True):
    corners = torch.tensor(labels, dtype=torch.float64) / 100
    batch = {
        "img": torch.zeros(1, 3, 100, 100),
        "ori_shape": [(400, 400)],
        "ratio_pad": [((0.25, 0.25), (0, 0))],
        "batch_idx": torch.zeros(len(labels)),
        "cls": torch.zeros(len(labels), 1),
        "bboxes": torch.cat([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]], dim=1),
    }
    rows = torch.tensor([[*box, 0.9, 0] for box in found]).reshape(-1, 6)
    validator = SimpleNamespace(update_metrics=lambda *_: None, args=SimpleNamespace(single_cls=False))
    boxes = Boxes()
    boxes.listen(validator)
    validator.update_metrics(
        [{"bboxes": rows[:, :4], "conf": rows[:, 4], "cls": rows[:, 5]} if as_dict else rows], batch
    )
    return boxes.ap_by_size()


@pytest.mark.parametrize("as_dict", [True, False])
def test_sizes_are_those_in_the_original_image(as_dict):
    """The large box is found with an IoU of 0.775, which passes six of the ten thresholds."""
    scores = ap_by_size([SMALL, MEDIUM, LARGE], [SMALL, [50, 50, 90, 81]], as_dict)
    assert scores == pytest.approx({"small": 1, "medium": 0, "large": 0.6})


def test_a_size_with_no_objects_has_no_score_and_finding_nothing_scores_zero():
    assert ap_by_size([MEDIUM], []) == {"medium": 0}


def test_predictions_are_cut_off_at_the_edge_of_the_image():
    assert ap_by_size([SMALL], [[-5, -5, 5, 5]]) == pytest.approx({"small": 1})
