"""`--replace SPPF`, on every family that has a row of that kind."""

from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import yoloinject
from tests.support.variants import build_beside_bases, changed, differences, variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal

POOLS = {"yolov3-spp": (12, 512), "yolov5n": (9, 1024), "yolov9t": (9, 128), "yolo26n": (9, 1024)}


@pytest.fixture(scope="module")
def everything(stocked):
    return Checkout(stocked)


def edited(everything, folder, row):
    stock = (everything.package / "cfg/models/v8/yolov8.yaml").read_text(encoding="utf-8")
    (folder / "yolov8n-pool.yaml").write_text(stock.replace("SPPF, [1024, 5]", row), encoding="utf-8")
    return str(folder / "yolov8n-pool.yaml")


@pytest.mark.parametrize("base", POOLS)
def test_the_word_means_spp_sppf_and_sppelan(everything, base):
    index, width = POOLS[base]
    assert changed(variant(everything, base, "sppf_lska", replace="SPPF")) == {index: [-1, 1, "SPPF_LSKA", [width]]}


@pytest.mark.parametrize(
    ("old", "module", "arguments", "note"),
    [
        ("SPPF, [1024, 7]", "simsppf", [1024, 7], None),
        ("SPP, [1024, [3, 5, 7]]", "sppcspc", [1024, 3], None),
        ("SPPELAN, [1024, 64, 7]", "sppf_lska", [1024, 7], None),
        ("SPPF, [1024, 7]", "rfb", [1024], None),  # as its scale, 7 would build too
        ("SPPF, [1024, 7]", "SPP", [1024, [7, 13, 19]], None),
        ("SPP, [1024, [3, 7]]", "simsppf", [1024], "has k=[3, 7]. SimSPPF has k=5"),
        ("SPPF, [1024, 5, 4]", "simsppf", [1024], "pools 4 times"),
        ("SPPF, [1024, 5, 3, True]", "aspp", [1024], "adds its input to its output and has no activation"),
    ],
)
def test_the_pools_size_is_kept_and_what_is_not_is_said(everything, tmp_path, old, module, arguments, note):
    made = variant(everything, edited(everything, tmp_path, old), module)
    assert changed(made)[9][3] == arguments
    assert note in made.notes[0] if note else not made.notes


def test_what_has_replaced_sppf_still_answers_to_that_word(everything, tmp_path):
    first = tmp_path / "yolo11n-aspp.yaml"
    first.write_bytes(variant(everything, "yolo11n", "aspp").data)
    rows = variant(everything, str(first), "se", insert="before:SPPF").model.document.rows
    assert [row.module for row in rows[9:11]] == ["SE", "ASPP"]


def test_a_layer_that_keeps_its_channels_replaces_only_a_pool_that_does(everything, tmp_path):
    assert changed(variant(everything, "yolo11n", "focal")) == {9: [-1, 1, "FocalModulation", []]}
    with pytest.raises(Refusal, match="changes the number of channels"):
        variant(everything, edited(everything, tmp_path, "SPPF, [512, 5]"), "focal", replace="SPPF")
    # Scale n allows 1024 channels at most.
    assert changed(variant(everything, edited(everything, tmp_path, "SPPF, [2048, 5]"), "focal", replace="SPPF"))


def test_attention_does_not_take_the_place_of_sppf(everything):
    with pytest.raises(Refusal, match="This works: --insert after:SPPF"):
        variant(everything, "yolo11n", "ema", replace="SPPF")


def test_the_parameters_are_those_of_the_specification(everything):
    added = {"sppelan": 0, "simsppf": 0, "aifi": 625_152, "sppf_lska": 437_504 - 164_608}
    variants = [variant(everything, "yolo11n", key) for key in added]
    variants += [variant(everything, base, "rfb") for base in ("yolov9t", "yolo26n")]
    built = build_beside_bases(everything.package, variants)
    assert [layers[9]["parameters"] - stock[9]["parameters"] for layers, stock in built[:4]] == list(added.values())
    for made, (layers, stock) in zip(variants, built, strict=True):
        assert not differences(made, layers, stock)


def test_focal_is_a_module_and_a_loss(checkout):
    original = snapshot(checkout)
    yoloinject("add", "focal", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n", "--module", "focal", "--loss", "focal", "-o", "yolo11n-both.yaml")
    text = Path("yolo11n-both.yaml").read_text(encoding="utf-8")
    assert "FocalModulation" in text and "injected_loss" in text
    yoloinject("remove", "focal")
    assert snapshot(checkout) == original
