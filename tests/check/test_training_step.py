"""The step with the real loss and optimizers: for every task, and on releases that differ in both."""

import pytest

from tests.check.by_hand import examine, small
from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from yoloinject.checkout.checkout import Checkout

HEADS = {
    "detect": "[[2, 6], 1, Detect, [nc]]",
    "segment": "[[2, 6], 1, Segment, [nc, 8, 16]]",
    "pose": "[[2, 6], 1, Pose, [nc, kpt_shape]]",
    "obb": "[[2, 6], 1, OBB, [nc, 1]]",
    "classify": "[6, 1, Classify, [nc]]",
    "rtdetr": "[[2, 6], 1, RTDETRDecoder, [nc, 32, 20, 4, 2, 1, 32]]",
}
TASKS = {
    None: list(HEADS),
    "8.4.0": ["pose", "obb"],
    "8.0.58": ["detect", "segment", "classify"],  # its loss is in the trainer
}
BLOCKS = """
class Conv1dGate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv1d(1, 1, 3, padding=1)
        self.gain = torch.nn.Parameter(torch.ones(1))

    def forward(self, x):
        return self.gain * x * self.conv(x.mean((2, 3))[:, None]).reshape(x.shape[0], -1, 1, 1).sigmoid()
"""


def model(task, row="[-1, 1, Conv, [64]]"):
    return "kpt_shape: [4, 2]\n" + small(row).replace("[[6], 1, Detect, [nc]]", HEADS[task])


def errors(report):
    return [(each.kind, each.row) for each in report.errors]


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """Return the reports on each task's stock head, and on a block that was added by hand."""
    reports = {}
    for version, tasks in TASKS.items():
        package = copy_checkout(tmp_path_factory.mktemp("release"), version)
        with (package / "nn/tasks.py").open("a", encoding="utf-8") as file:
            file.write(BLOCKS)
        yamls = {task: model(task) for task in tasks}
        yamls["by hand"] = model("detect", "[-1, 1, Conv1dGate, []]")
        if version is None:
            yamls["yoloe"] = (package / "cfg/models/26/yoloe-26-seg.yaml").read_text("utf-8")
        if version == "8.4.0":
            trainer = (package / "engine/trainer.py").read_bytes()
            yoloinject("add", "eca", "--target", package, "--no-verify")
            (package / "engine/trainer.py").write_bytes(trainer)  # as an upgrade does
            yamls["injected"] = model("detect", "[-1, 1, ECA, []]")
        reports[version] = examine(Checkout(package), yamls)
    return reports


@pytest.mark.parametrize(("version", "task"), [(version, task) for version in TASKS for task in TASKS[version]])
def test_a_stock_head_takes_a_step_with_its_loss(releases, version, task):
    report = releases[version][task]
    assert (errors(report), report.unchecked) == ([], {})
    assert {"training step", "optimizers"} <= set(report.passed)


def test_a_3d_weight_under_musgd(releases):
    [finding] = releases["8.4.0"]["by hand"].errors
    assert (finding.kind, finding.row) == ("muon", 5)
    assert "MuSGD, which optimizer=auto may pick, fails on its 3-D weight conv.weight" in finding.cause
    assert "`param.ndim >= 2 and use_muon` to `param.ndim in {2, 4} and use_muon`" in finding.cure


def test_sync_is_the_cure_for_an_injected_module(releases):
    [finding] = releases["8.4.0"]["injected"].errors
    assert (finding.kind, finding.row) == ("muon", 5)
    assert "`yoloinject sync`" in finding.cure


def test_a_corrected_trainer_takes_that_weight(releases):
    assert releases[None]["by hand"].findings == []
    assert "optimizers" in releases[None]["by hand"].passed


def test_a_parameter_that_an_early_trainer_leaves_out(releases):
    [finding] = releases["8.0.58"]["by hand"].errors
    assert (finding.kind, finding.row) == ("not trained", 5)
    assert "leaves gain out of the optimizer" in finding.cause


def test_what_yoloe_s_head_leaves_idle_by_design_raises_no_alarm(releases):
    assert errors(releases[None]["yoloe"]) == [] and releases[None]["yoloe"].passed
