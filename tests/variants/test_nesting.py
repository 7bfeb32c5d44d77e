"""`--set then=KEY`. tests/modules/test_hosts.py shows where the attention lands in each entry."""

import shutil
from pathlib import Path

import pytest

from tests.support.cli import refusal, yoloinject
from tests.support.variants import build_beside_bases, changed, variant
from yoloinject.errors import Refusal

FIRST_RELEASE = Path(__file__).parent / "first_release"
UNIT = """\
class Gated(nn.Module):
    def __init__(self, c1, c2, shortcut=True):
        super().__init__()
        self.cv = Conv(c1, c2, 3)

    def forward(self, x):
        return x + self.cv(x)
"""
TAIL = """\
class Wide(nn.Module):
    def __init__(self, c1, c2, k=3, s=1):
        super().__init__()
        self.cv = Conv(c1, c2, k, s)

    def forward(self, x):
        return self.cv(x)
"""
ATTENTION = """\
class Gate(nn.Module):
    def __init__(self, inp, oup):
        super().__init__()
        self.mix = nn.Conv2d(inp, oup, 1, bias=False)

    def forward(self, x):
        return x * self.mix(x).sigmoid()
"""


def test_a_users_units_and_attention_nest_under_a_prefix(checkout):
    for name, text in {"gated.py": UNIT, "wide.py": TAIL, "gate.py": ATTENTION}.items():
        Path(name).write_text(text)
    yoloinject("add", "gated.py", "wide.py", "gate.py", "pconv", "--prefix", "My", "--no-verify")
    keys = ("gated", "wide", "pconv")
    variants = [
        variant(checkout, "yolov8n", key, replace="P5", **then) for key in keys for then in ({}, {"then": "gate"})
    ]
    sizes = [layers[8]["parameters"] for layers, _ in build_beside_bases(checkout, variants)]
    assert [nested - plain for plain, nested in zip(sizes[::2], sizes[1::2], strict=True)] == [128 * 128] * 3


def test_a_file_of_the_first_release_is_told_to_sync_only_if_it_needs_to(checkout):
    yoloinject("add", "pconv", "cot", "ema", "--no-verify")
    for key in ("pconv", "cot"):
        shutil.copy(FIRST_RELEASE / f"injected_{key}.py.txt", checkout / f"nn/modules/injected_{key}.py")
    variants = [variant(checkout, "yolov8n", "cot", then="ema"), variant(checkout, "yolov8n", "pconv")]
    before = build_beside_bases(checkout, variants)
    with pytest.raises(Refusal, match="yoloinject sync"):
        variant(checkout, "yolov8n", "pconv", then="ema")

    yoloinject("sync", "--no-verify")
    assert build_beside_bases(checkout, variants) == before
    assert changed(variant(checkout, "yolov8n", "pconv", then="ema"))[8][3] == [1024, True, {"then": "ema"}]


def test_an_edited_file_is_not_told_to_sync_since_that_would_keep_it(checkout):
    yoloinject("add", "pconv", "ema", "--no-verify")
    old = (FIRST_RELEASE / "injected_pconv.py.txt").read_bytes()
    (checkout / "nn/modules/injected_pconv.py").write_bytes(old + b"# mine\n")
    with pytest.raises(Refusal, match="remove pconv --force"):
        variant(checkout, "yolov8n", "pconv", then="ema")


def test_without_the_inner_module_the_outer_one_works_and_its_yaml_says_what_is_missing(checkout):
    yoloinject("add", "pconv", "ema", "--no-verify")
    yoloinject("yaml", "--base", "yolov8n", "--module", "pconv", "--set", "then=ema", "-o", "yolov8n-both.yaml")
    yoloinject("remove", "ema")
    assert build_beside_bases(checkout, [variant(checkout, "yolov8n", "pconv")])
    assert "`yoloinject add ema`" in refusal("yaml", "--base", "yolov8n", "--set", "then=ema")
    assert "`yoloinject add ema`" in " ".join(yoloinject("check", "yolov8n-both.yaml", code=1).output.split())


def test_attention_over_all_positions_warns_inside_a_unit_too(everything):
    assert "stride 4" in variant(everything, "yolo11n", "pconv", replace="P2", then="cra").warnings[0]


def test_two_modules_at_one_row_are_told_how_to_nest(everything):
    with pytest.raises(Refusal, match="--module pconv --set then=ema"):
        variant(everything, "yolo11n", "pconv+ema", replace="P5", where="unit")
