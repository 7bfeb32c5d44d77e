from pathlib import Path

import pytest
import yaml

from tests.support.cli import refusal, yoloinject

GUARD = "Conv_needs_injected_loss"


@pytest.fixture
def write(stocked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(*words, base="yolo11n"):
        printed = yoloinject("yaml", "--target", stocked, "--base", base, *words).stderr
        name = next(line.split()[1] for line in printed.splitlines() if line.split()[:1] == ["create"])
        return name, yaml.safe_load(Path(name).read_text(encoding="utf-8"))

    return written


@pytest.mark.parametrize(
    ("words", "name", "key"),
    [
        (["WIoU"], "wiou", {"box": "wiou"}),
        (["WIoUv1"], "wiou-version1", {"box": {"name": "wiou", "version": 1}}),
        (["wiou", "--set", "inner=0.7"], "wiou-inner0-7", {"box": {"name": "wiou", "inner": 0.7}}),
        (["Inner-MPDIoU"], "mpdiou-inner0-7", {"box": {"name": "mpdiou", "inner": 0.7}}),
        (["Inner-MPDIoU", "--set", "inner=1.2"], "mpdiou-inner1-2", {"box": {"name": "mpdiou", "inner": 1.2}}),
        (["Focal-EIoU"], "focal_eiou", {"box": "focal_eiou"}),
        (["slide+mpdiou"], "mpdiou-slide", {"box": "mpdiou", "cls": "slide"}),
        (["wiou", "--set", "momentum=1e-4"], "wiou-momentum0-0001", {"box": {"name": "wiou", "momentum": 0.0001}}),
        (
            ["ciou+focal", "--set", "focal.alpha=0.5,focaler=[0, 0.9]"],
            "ciou-focaler-0-0-9-focal-alpha0-5",
            {"box": {"name": "ciou", "focaler": [0, 0.9]}, "cls": {"name": "focal", "alpha": 0.5}},
        ),
    ],
)
def test_a_loss_is_a_key_and_a_guard_and_nothing_else(write, stocked, words, name, key):
    file, config = write("--loss", *words)
    stock = yaml.safe_load((stocked / "cfg/models/11/yolo11.yaml").read_text(encoding="utf-8"))
    stock["backbone"][0][2] = GUARD
    assert (file, config) == (f"yolo11n-{name}.yaml", {**stock, "injected_loss": key})


def test_losses_and_modules_stack_in_either_order(write):
    _, together = write("--module", "cot", "--replace", "P4,P5", "--loss", "mpdiou+slide", "--set", "reduction=8")
    with_module, _ = write("--module", "cot", "--replace", "P4,P5", "--set", "cot.reduction=8")
    with_box, _ = write("--loss", "nwd", "--set", "constant=20", base=with_module)
    with_both, _ = write("--loss", "slide", base=with_box)
    assert write("--loss", "mpdiou", base=with_both) == ("yolo11n-cot-p4p5-cot-reduction8-slide-mpdiou.yaml", together)
    with_loss, _ = write("--loss", "mpdiou+slide")
    assert write("--module", "cot", "--replace", "P4,P5", "--set", "reduction=8", base=with_loss)[1] == together


def test_the_guard_moves_when_its_row_is_replaced(write):
    with_loss, _ = write("--loss", "wiou")
    _, config = write("--module", "spd", "--replace", "0", base=with_loss)
    assert [row[2] for row in config["backbone"][:4]] == ["SPDConv", GUARD, "C3k2", "Conv"]


def test_a_misspelt_key_does_not_cost_a_base_its_guard(write):
    with_loss, _ = write("--loss", "wiou")
    Path(with_loss).write_text(Path(with_loss).read_text("utf-8").replace("injected_loss:", "inject_loss:"), "utf-8")
    assert write("--module", "se", base=with_loss)[1]["backbone"][0][2] == GUARD


@pytest.mark.parametrize(
    ("base", "words", "cause"),
    [
        ("yolo11n", ["--loss", "wiuo"], "Did you mean wiou"),
        ("yolo11n", ["--loss", "cot"], "use --module cot"),
        ("yolo11n", ["--module", "wiou"], "Choose it with --loss"),
        ("yolo11n", ["--loss", "wiou,nwd"], "is a list"),
        ("yolo11n", ["--loss", "ciou+nwd"], "--set nwd=0.5"),
        ("yolo11n", ["--loss", "wiou", "--loss", "siou"], "both box losses"),
        ("yolo11n", ["--loss", "wiou", "--set", "iner=0.7"], "Did you mean inner"),
        ("yolo11n", ["--loss", "wiou", "--set", "inner=3"], "from 0.5 to 1.5"),
        ("yolo11n", ["--loss", "wiou", "--set", "inner=__import__('os')"], "must be a number"),
        ("yolo11n", ["--loss", "wiou", "--set", "slide.mu=0.4"], "adds no slide"),
        ("yolo11n", ["--loss", "ciou+focal", "--set", "alpha=1"], "--set ciou.alpha=1 or --set focal.alpha=1"),
        ("yolo11n", ["--loss", "Alpha-MPDIoU"], "defined only for"),
        ("yolo11n-obb", ["--loss", "wiou"], "rotated boxes"),
        ("yolo11n-cls", ["--loss", "focal"], "classify model"),
        ("rtdetr-l", ["--loss", "wiou"], "computes its loss in another way"),
    ],
)
def test_what_has_no_meaning_is_refused_and_nothing_is_written(stocked, tmp_path, monkeypatch, base, words, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal("yaml", "--target", stocked, "--base", base, *words)
    assert not list(tmp_path.iterdir())


def test_the_losses_must_be_injected(checkout):
    assert "Run `yoloinject add mpdiou` first" in refusal("yaml", "--base", "yolo11n", "--loss", "MPDIoU")
