"""A variant's header. The files in first_release/ were written by the first release, from mine.yaml."""

import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject
from tests.support.variants import variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.header import Need
from yoloinject.model.lookup import ancestors, load_model

SAMPLES = Path(__file__).parent / "first_release"
OWN_SE = """\
from torch import nn

class SE(nn.Module):
    def __init__(self, c):
        super().__init__()

    def forward(self, x):
        return x * x.sigmoid()
"""


def replay(commands):
    for command in commands:
        words = shlex.split(command)[1:]
        yoloinject(*words, *(["--no-verify"] if words[0] == "add" else []))


@pytest.mark.wide
def test_a_stacked_variant_s_commands_write_it_again_in_a_fresh_checkout(checkout, tmp_path, monkeypatch):
    Path("我的 blocks").mkdir()
    Path("我的 blocks/se.py").write_text(OWN_SE)
    replay(
        [
            "yoloinject add cot --prefix My",
            "yoloinject add ema",
            "yoloinject add '我的 blocks/se.py' --key se",
            "yoloinject yaml --base yolo11s --module cot --replace p3-p4 --set then=ema --nc 2 -o 'my first.yaml'",
            "yoloinject yaml --base 'my first.yaml' --module se --insert before:SPPF -o last.yaml",
            "yoloinject yaml --base last.yaml --module se --replace P5 -o last.yaml --force",
        ]
    )
    model = load_model(Checkout(checkout), "last.yaml")
    assert set(model.needs) == {
        Need("cot", "My", "catalogue", ("MyC3k2_CoT",)),
        Need("ema", "", "catalogue", ()),
        Need("se", "", "se.py", ("C3k2_SE", "SE")),
    }

    fresh = tmp_path / "fresh"
    shutil.copytree("我的 blocks", fresh / "我的 blocks")
    copy_checkout(fresh)
    monkeypatch.chdir(fresh)
    lines = model.document.text.splitlines()
    replay(line.removeprefix("# again: ") for line in lines if line.startswith("# again: "))
    assert Path("last.yaml").read_bytes() == model.document.data


def test_a_base_that_was_written_for_another_module_is_refused(checkout, stocked):
    Path("se.py").write_text(OWN_SE)
    replay(["yoloinject add se.py --key se", "yoloinject yaml --base yolo11n -o own.yaml"])
    printed = refusal("yaml", "--base", "own.yaml", "--module", "ema", "--target", stocked)
    assert "written for se from se.py" in printed and "has another se" in printed


@pytest.mark.parametrize(("edit", "steps"), [(("# YOLO11n head", "# mine"), 2), (("nc: 80", "nc: 3"), 1)])
def test_the_commands_start_from_a_base_whose_values_were_edited(everything, tmp_path, edit, steps):
    path = tmp_path / "edited.yaml"
    path.write_text(variant(everything, "yolo11n", "cot").data.decode().replace(*edit), encoding="utf-8")
    again = variant(everything, str(path), "se", insert="before:SPPF").model.header.again
    assert again[:2] == ("yoloinject add cot", "yoloinject add se")
    assert len(again) == 2 + steps
    assert ("edited.yaml" in again[-1]) == (steps == 1)


def test_the_first_release_s_headers_are_read(everything):
    model = load_model(everything, str(SAMPLES / "second.yaml"))
    assert (model.base, model.needs) == ("first.yaml", ())
    assert [each.name for each in ancestors(everything, model)] == ["first", "mine"]


def test_a_variant_of_the_first_release_can_be_a_base(everything, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    made = variant(everything, "second.yaml", "sa", insert="after:1")
    assert made.data.count(b"written by yoloinject") == 1
    assert {need.key: need.classes for need in made.model.needs} == {
        "sa": ("ShuffleAttention",),
        "cot": ("C2f_CoT",),
        "ema": ("EMA",),
        "se": (),
    }
    assert made.model.header.again[-1].startswith("yoloinject yaml --base second.yaml --module sa")
