"""A user's own loss, from `add` to a checkpoint. tests/modules/loss/test_conventions.py has the forms of function."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from ultralytics.nn.tasks import DetectionModel

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.variants import PYTHON
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.lookup import load_model
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.verify import VERIFY
from yoloinject.slots.loss import with_loss

# As people write it: a similarity, of centres and sizes unless it is told otherwise, with a switch for each loss.
MY_IOU = """\
def bbox_iou(box1, box2, xywh=True, CIoU=False, pull=0, unused=1.0):
    if xywh:
        box1, box2 = (torch.cat([b[:, :2] - b[:, 2:] / 2, b[:, :2] + b[:, 2:] / 2], 1) for b in (box1, box2))
    size1, size2 = box1[:, 2:] - box1[:, :2], box2[:, 2:] - box2[:, :2]
    shared = (torch.min(box1[:, 2:], box2[:, 2:]) - torch.max(box1[:, :2], box2[:, :2])).clamp(min=0).prod(1)
    iou = shared / (size1.prod(1) + size2.prod(1) - shared + 1e-7)
    distance = (box1[:, :2] + box1[:, 2:] - box2[:, :2] - box2[:, 2:]).square().sum(1) / 4
    if not CIoU:
        return iou - pull * distance
    diagonal = (torch.max(box1[:, 2:], box2[:, 2:]) - torch.min(box1[:, :2], box2[:, :2])).square().sum(1)
    v = 4 / math.pi**2 * (torch.atan(size2[:, 0] / size2[:, 1]) - torch.atan(size1[:, 0] / size1[:, 1])) ** 2
    return iou - distance / diagonal - v * (v / (1 - iou + v + 1e-7)).detach()
"""
# NWD in grid cells, and the stock class loss.
BOTH = """\
BOX_UNITS = "cells"


def wasserstein(pred, target):
    errors = (pred - target).square()
    return torch.exp(-(errors[:, :2].sum(1) + errors[:, 2:].sum(1) / 4 + 1e-7).sqrt() / 12.8)


def plain(logits, y):
    return F.binary_cross_entropy_with_logits(logits, y, reduction="none")
"""
BCE = BOTH[BOTH.index("def plain") :].replace("plain", "my_bce")


def write(**files):
    for name, text in files.items():
        Path(f"{name}.py").write_text(text, encoding="utf-8")
    return [f"./{name}.py" for name in files]


def chosen(package, name):
    return load_model(Checkout(package), name).config["injected_loss"]


def step_terms(package, bases, choices):
    """Return the terms of one training step: for each base, with each choice of losses."""
    configs = [with_loss(load_model(Checkout(package), base).config, each) for base in bases for each in choices]
    steps = run_probe(VERIFY, {"stock": None, "names": [], "rows": [], "steps": configs}, package, PYTHON)["steps"]
    assert [step["error"] for step in steps] == [None] * len(configs)
    return [[step["terms"] for step in steps[at : at + len(choices)]] for at in range(0, len(steps), len(choices))]


def assert_known_losses_come_out(package, bases):
    cells = {"name": "nwd", "units": "cells"}
    mine = [{"box": {"own": "my_iou.bbox_iou", "CIoU": True}}, {"box": {"own": "both.wasserstein"}}]
    choices = [None, mine[0] | {"cls": {"own": "both.plain"}}, {"box": cells}, mine[1]]
    for stock, my_stock, nwd, my_nwd in step_terms(package, bases, choices):
        assert my_stock == pytest.approx(stock, rel=1e-5)
        assert my_nwd == pytest.approx(nwd, rel=1e-5) and my_nwd[0] != pytest.approx(stock[0], rel=0.01)
        assert my_nwd[1:3] == stock[1:3]


def test_hand_written_losses_give_the_known_values_and_their_options_are_tried(checkout):
    said = yoloinject("add", *write(my_iou=MY_IOU)).stderr
    assert "corners (xyxy) in pixels, and returns a similarity" in said and "changes only its own term" in said
    assert said.rstrip().endswith("--loss my_iou")
    yoloinject("add", *write(both=BOTH), "--no-verify")
    assert_known_losses_come_out(checkout, ["yolo11n"])

    mixed = ["yaml", "--base", "yolo11n", "--loss", "my_iou+focal", "-o", "yolo11n-mixed.yaml"]
    assert 'BOX_UNITS = "pixels"' in refusal(*mixed, "--set", "pull=0.1")
    said = yoloinject(*mixed, "--set", "CIoU=True,unused=2").stderr
    assert "--set unused made no difference" in said and "--set CIoU made" not in said
    expected = {"box": {"own": "my_iou.bbox_iou", "CIoU": True, "unused": 2}, "cls": "focal"}
    assert chosen(checkout, "yolo11n-mixed.yaml") == expected

    config = load_model(Checkout(checkout), "yolo11n-mixed.yaml").config
    yoloinject("remove", "my_iou")
    [step] = run_probe(VERIFY, {"stock": None, "names": [], "rows": [], "steps": [config]}, checkout, PYTHON)["steps"]
    assert "yoloinject add FILE.py --key my_iou" in step["error"]


def assert_handed_over(model, folder):
    Path("renamed.py").write_text(MY_IOU, encoding="utf-8")
    other = ["--target", copy_checkout(folder), "--no-verify"]
    assert "not from the catalogue" in refusal("add", model, *other)
    yoloinject("add", model, "renamed.py", *other)
    assert sorted(Checkout(other[1]).records) == ["loss", "my_iou"]


@pytest.mark.wide
def test_it_trains_and_its_checkpoint_says_what_it_needs(checkout, dataset, tmp_path):
    yoloinject("add", *write(my_iou=MY_IOU), "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--loss", "my_iou+focal", "-o", "yolo11n-mixed.yaml")
    command = [PYTHON, Path(__file__).with_name("use_own_losses.py"), tmp_path, dataset]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    assert result.returncode == 0, result.stderr[-2000:]
    answer = json.loads(result.stdout.splitlines()[-1])
    assert answer["used"] == [["InjectedOwnBoxLoss", "InjectedClassLoss"]] * 2
    assert "yoloinject add FILE.py --key my_iou" in answer["error"]
    assert_handed_over("best.pt", tmp_path / "other")


@pytest.mark.wide
@pytest.mark.parametrize(
    ("release", "bases"),
    [
        (None, ["yolo26n", "yolov10n", "yolo11n-seg", "yolo11n-pose"]),
        ("8.3.0", ["yolo11n"]),
        ("8.1.34", ["yolov8n"]),
        ("8.0.55", ["yolov8n"]),
    ],
)
def test_other_tasks_and_old_releases(tmp_path, monkeypatch, release, bases):
    monkeypatch.chdir(tmp_path)
    package = copy_checkout(tmp_path, release)
    assert "verified  " in yoloinject("add", *write(my_iou=MY_IOU, both=BOTH)).stderr
    assert_known_losses_come_out(package, bases)


@pytest.mark.parametrize(
    "order", [["wiou", "./my_iou.py", "bce"], pytest.param(["bce", "my_iou", "loss"], marks=pytest.mark.wide)]
)
def test_remove_restores_the_bytes_in_any_order(checkout, order):
    original = snapshot(checkout)
    yoloinject("add", *write(my_iou=MY_IOU, bce=BCE), "--no-verify")
    for word in order:
        yoloinject("remove", word)
    assert snapshot(checkout) == original


def test_a_model_is_refused_where_its_loss_is_lost(checkout, tmp_path):
    yoloinject("add", *write(my_iou=MY_IOU), "--no-verify")
    assert "no switch of bbox_iou is on (CIoU)" in yoloinject("yaml", "--base", "yolo11n", "--loss", "my_iou").stderr
    assert_handed_over("yolo11n-my_iou.yaml", tmp_path / "other")
    yoloinject("remove", "loss")
    assert "unwired  my_iou" in yoloinject("status", code=1).stdout
    yoloinject("sync", "--no-verify")
    yoloinject("status")
    yoloinject("remove", "my_iou")
    assert "add FILE.py --key my_iou" in yoloinject("check", "yolo11n-my_iou.yaml", code=1).output
    assert "has no my_iou" in refusal("yaml", "--base", "yolo11n-my_iou.yaml", "--loss", "slide")


def test_words_mean_the_right_function(checkout):
    yoloinject("add", *write(siou=MY_IOU, other=MY_IOU, both=BOTH, focal_loss=BCE), "--no-verify")
    yaml = ["yaml", "--base", "yolo11n", "--force", "-o", "yolo11n-x.yaml", "--loss"]
    assert "For your own, give --loss my_siou.bbox_iou" in yoloinject(*yaml, "siou").stderr
    assert chosen(checkout, "yolo11n-x.yaml") == {"box": "siou"}
    yoloinject(*yaml, "wasserstein+focal_loss")
    assert chosen(checkout, "yolo11n-x.yaml") == {
        "box": {"own": "both.wasserstein"},
        "cls": {"own": "focal_loss.my_bce"},
    }
    assert "--loss both.wasserstein or --loss both.plain" in refusal(*yaml, "both")
    assert "--loss my_siou.bbox_iou or --loss other.bbox_iou" in refusal(*yaml, "bbox_iou")
    assert "has no option 'xywh'" in refusal(*yaml, "other", "--set", "xywh=True")
    assert "is a loss" in refusal("yaml", "--base", "yolo11n", "--module", "other")


def test_a_recipe_names_the_file_and_a_study_sees_it_change(checkout):
    write(my_iou=MY_IOU, both=BOTH)
    steps = '[[step]]\nloss = "my_iou.py"\n[[step]]\nloss = "both.py:plain"\n'
    Path("paper.toml").write_text(f'base = "yolo11n"\n{steps}')
    yoloinject("apply", "paper.toml", "--no-verify")
    assert chosen(checkout, "yolo11n-paper.yaml") == {"box": {"own": "my_iou.bbox_iou"}, "cls": {"own": "both.plain"}}
    yoloinject("apply", "yolo11n-paper.yaml", "--no-verify")
    write(my_iou=MY_IOU.replace("1e-7", "1e-6"))
    assert "my_iou.py has changed" in refusal("compare", "paper.toml", "--data", "none.yaml")


def test_what_cannot_be_a_loss_is_refused_before_it_runs(checkout):
    needs_more, a_class = write(
        more="def mpdiou(box1, box2, size): ...", focus="class MyLoss(nn.Module):\n    def forward(self, a, b): ..."
    )
    assert "Give --set to `yoloinject yaml`" in refusal("add", *write(mine=MY_IOU), "--set", "CIoU=True", "--dry-run")
    assert "needs `size`" in refusal("add", needs_more, "--dry-run")
    assert "must be a plain function" in refusal("add", a_class, "--dry-run")
    write(focus=Path(a_class).read_text() + "\ndef my_loss(pred, target): return MyLoss()(pred, target)")
    said = yoloinject("add", a_class, "--dry-run").stderr
    assert "injecting my_loss as focus" in said and "left out" not in said


def test_the_function_that_is_advised_for_a_loss_class_works(checkout):
    slide = """\
class SlideLoss(nn.Module):
    def __init__(self, loss_fcn):
        super().__init__()
        self.loss_fcn = loss_fcn

    def forward(self, pred, true, auto_iou=0.5):
        return self.loss_fcn(pred, true) * (1 + (true >= auto_iou))
"""
    advised = refusal("add", *write(mine=slide), "--dry-run").split("`")[1]
    assert "moves logits toward their soft targets" in yoloinject("add", *write(mine=f"{slide}\n{advised}")).stderr
    needs_more = slide.replace("loss_fcn):", "loss_fcn, classes):").replace("=0.5", "")
    said = refusal("add", *write(other=needs_more), "--dry-run")
    assert "classes=...)(pred, target, auto_iou=...)`. Put a value in place of each `...`" in said


def test_losses_from_before_own_functions_are_refused_until_sync(checkout):
    yoloinject("add", *write(my_iou=MY_IOU), "--no-verify")
    record = Checkout(checkout).records["loss"]
    older = replace(record, body=record.body.replace("InjectedOwnLoss", "Absent"))
    record.path.write_text(older.text, encoding="utf-8")
    yoloinject("yaml", "--base", "yolo11n", "--loss", "wiou")
    assert "yoloinject sync" in refusal("yaml", "--base", "yolo11n", "--loss", "my_iou")
    yoloinject("sync", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--loss", "my_iou")


@pytest.mark.wide
def test_check_weights_and_compare(checkout, dataset):
    yoloinject("add", *write(my_iou=MY_IOU), "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--loss", "my_iou")
    model, quickly = Path("yolo11n-my_iou.yaml"), ["--imgsz", "64", "--no-cost"]
    yoloinject("check", model, *quickly)
    Path("yolo11n-typo.yaml").write_text(model.read_text().replace('bbox_iou"}', 'bbox_iou", ciou: True}'))
    assert "bbox_iou has no option 'ciou'" in yoloinject("check", "yolo11n-typo.yaml", *quickly, code=1).output
    torch.save({"model": DetectionModel("yolo11n.yaml", verbose=False), "train_args": {}}, "stock.pt")
    assert "my_iou.bbox_iou" in yoloinject("weights", model, "--from", "stock.pt").output

    study = ["compare", "--base", "yolo11n", "--loss", "my_iou", "--data", dataset, "epochs=1", "imgsz=64", "workers=0"]
    yoloinject(*study, "--seeds", "1")
    yoloinject("add", *write(my_iou=MY_IOU.replace("1e-7", "1e-6")), "--no-verify")
    assert "injected_my_iou.py" in refusal(*study, "--seeds", "2")
