import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike
from tests.support.variants import step_faults
from yoloinject.checkout.checkout import Checkout

TRAIN = Path(__file__).with_name("train_with_a_loss.py")
CONSTRUCTOR_END = "        self.proj = torch.arange(m.reg_max, dtype=torch.float, device=device)\n"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_no_stock_line_changes_and_any_loss_s_name_removes_them_to_the_byte(checkout, newline):
    for name in ("nn/tasks.py", "utils/loss.py"):
        (checkout / name).write_bytes((checkout / name).read_bytes().replace(b"\n", newline))
    original = snapshot(checkout)
    patch = yoloinject("add", "Inner-MPDIoU", "--dry-run").stdout.splitlines()
    assert not [line for line in patch if line.startswith("-") and not line.startswith("---")]
    assert sum(line.startswith("+++") for line in patch) == 3

    yoloinject("add", "wiou", "cot", "slide", "--prefix", "My", "--no-verify")
    assert yoloinject("add", "nwd", "--dry-run").stdout == ""
    yoloinject("remove", "cot")
    assert "wired  loss" in yoloinject("status").stdout
    assert "removed together" in yoloinject("remove", "siou").stderr
    assert snapshot(checkout) == original


@pytest.mark.parametrize("lost", [["utils/loss.py"], ["nn/tasks.py"], ["nn/tasks.py", "nn/modules/injected_loss.py"]])
def test_sync_restores_what_was_reverted(checkout, lost):
    original = snapshot(checkout)
    yoloinject("add", "wiou", "--no-verify")
    wired = snapshot(checkout)
    for name in lost:
        (checkout / name).unlink()
        if name in original:
            (checkout / name).write_bytes(original[name])
    assert "unwired  loss" in yoloinject("status", code=1).stdout
    assert "yoloinject sync" in refusal("yaml", "--base", "yolo11n", "--loss", "wiou")
    yoloinject("sync", "--no-verify")
    assert snapshot(checkout) == wired


def test_each_task_s_criterion_changes_in_the_chosen_term_alone(stocked):
    checkout = Checkout(stocked)
    assert (
        step_faults(checkout, "yolo11n-seg", "yolo11n-pose", "yolov8n-p2", "yolov10n", "yolo26n", "yolo26n-seg") == []
    )
    assert step_faults(checkout, "yolo11n-obb", losses=["slide"]) == []


def test_a_fork_that_overwrites_the_loss_later_fails_the_proof(checkout):
    late = "        self.bce = nn.BCEWithLogitsLoss(reduction='none')\n"
    edit(
        checkout / "utils/loss.py",
        "        loss = torch.zeros(3, device=self.device)",
        f"{late}        loss = torch.zeros(3)",
    )
    original = snapshot(checkout)
    assert "ignores the class loss" in yoloinject("add", "slide", code=1).stderr
    assert snapshot(checkout) == original


def test_a_criterion_that_cannot_be_hooked_safely_is_refused(checkout, tmp_path):
    assert "cannot follow" in refusal("add", "wiou", "--target", lookalike(tmp_path / "fork"))
    copy = checkout / "utils/my_loss.py"
    copy.write_bytes((checkout / "utils/loss.py").read_bytes())
    yoloinject("add", "wiou", "--dry-run")  # a spare copy that nothing imports
    edit(checkout / "nn/tasks.py", "from ultralytics.utils.loss import", "from ultralytics.utils.my_loss import")
    assert "my_loss.py" in refusal("add", "wiou")


def test_the_loss_travels_with_the_checkpoint_and_a_stock_yaml_trains_as_before(checkout, dataset, tmp_path):
    pristine = copy_checkout(tmp_path / "pristine")
    yoloinject("add", "wiou", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--loss", "wiou+slide", "-o", "yolo11n-mine.yaml")

    def run(package, job):
        command = [sys.executable, "-B", TRAIN, package.parent, job, dataset]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout.splitlines()[-1])

    ours, theirs = run(checkout, "injected"), run(pristine, "pristine")
    assert ours["stock"] == theirs["stock"]
    assert (
        ours["used"] == [["InjectedBoxLoss", "InjectedClassLoss"]] * 4
    )  # training and validation, before and after resuming
    assert ours["means"]["resumed"] == ours["means"]["saved"] < 1
    assert ours["stored"] == {"box": "wiou", "cls": "slide"}
    assert theirs["errors"] == ["KeyError('Conv_needs_injected_loss')"] * 2
