import sys
from pathlib import Path

import pytest

from tests.support.checkouts import release
from tests.support.cli import yoloinject
from yoloinject import Project
from yoloinject.check.losses import loss_findings
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model

CALL = "bbox_iou(pred_bboxes[fg_mask], target_bboxes[fg_mask], xywh=False, CIoU=True)"
CLASS_LOSS = 'self.bce = nn.BCEWithLogitsLoss(reduction="none")\n        self.hyp'
TERM = "loss_iou = ((1.0 - iou) * weight).sum() / target_scores_sum"


def findings(package, name):
    checkout = Checkout(package)
    return [str(each) for each in loss_findings(Graph(checkout, load_model(checkout, name), Path(sys.executable)))]


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.fixture
def mine(stocked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return str(Project(stocked).yaml(base="yolo11n", loss="wiou+slide", output="yolo11n-mine.yaml").path)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("injected_loss:", "inject_loss:", "Rename the key `inject_loss`"),
        ("Conv_needs_injected_loss", "Conv", "in place of the first Conv"),
        ('box: "wiou"', "box: {name: wiou, momentum: 1e-2}", "write 0.01"),
        ("Detect, [nc]", "OBB, [nc, 1]", "rotated boxes"),
    ],
)
def test_a_yaml_that_was_edited_wrongly(stocked, mine, old, new, said):
    assert findings(stocked, mine) == []
    edit(mine, old, new)
    [finding] = findings(stocked, mine)
    assert said in finding


def test_a_checkout_without_the_losses_gets_one_finding_whose_cure_works(mine, checkout):
    [finding] = Project(checkout).check(mine, cost=False).findings
    assert finding.cure == "Run `yoloinject add wiou` first"
    yoloinject("add", "wiou", "--no-verify")
    result = Project(checkout).check(mine, cost=False)
    assert result.findings == [] and "chosen loss" in result.models[0].report.passed


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("utils/loss.py", CALL, CALL.replace("CIoU", "SIoU"), "the box loss at"),
        ("utils/loss.py", CALL, CALL.replace("bbox_iou", "wise_iou"), "the box loss at"),
        ("utils/loss.py", TERM, f"{TERM}\n        loss_iou = 0.5 * loss_iou + 0.5 * nwd", "the box loss at"),
        ("utils/loss.py", CLASS_LOSS, CLASS_LOSS.replace("nn.BCEWithLogitsLoss", "SlideLoss"), "not ultralytics' own"),
        ("utils/loss.py", "self.bbox_loss = BboxLoss(", "self.bbox_loss = GIoULoss(", "not ultralytics' own"),
        ("utils/tal.py", "xywh=False, CIoU=True", "xywh=False, WIoU=True", "gets its labels by another rule"),
        ("utils/metrics.py", "CIoU: bool = False,", "CIoU: bool = False, EIoU=True,", "switched on by default"),
    ],
)
def test_a_loss_that_was_edited_for_the_whole_checkout(checkout, file, old, new, said):
    edit(checkout / file, old, new)
    [finding] = findings(checkout, "yolo11n")
    assert said in finding and f"{file}:" in finding.replace("\\", "/")
    assert findings(checkout, "yolo11n-cls") == []


@pytest.mark.parametrize("version", ["8.0.0", "8.0.55", "8.1.34", "8.2.38", "8.4.0"])
def test_no_release_s_own_loss_is_taken_for_an_edit(version):
    assert findings(release(version), "yolov8n") == []
