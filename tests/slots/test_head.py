"""Subclass heads in older releases, and in parsers of other shapes."""

import pytest

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.variants import PYTHON
from yoloinject.checkout.checkout import Checkout
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request

HEAD_RULE = "            if m is Segment or m is YOLOESegment"


def edit(package, old, new, file="nn/tasks.py"):
    text = (package / file).read_text(encoding="utf-8")
    assert old in text
    (package / file).write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.parametrize(("version", "classes"), [("8.2.38", 2), ("8.3.203", 2), ("8.4.0", 14)])
def test_a_release_gets_the_classes_that_it_can_have_and_is_restored(version, classes, tmp_path):
    package = copy_checkout(tmp_path, version)
    original = snapshot(package)
    added = yoloinject("add", "lscd", "efficient", "--target", package).stderr
    assert f"is unchanged, and {classes} new classes build and run" in added
    yoloinject("status", "--target", package)

    made = [make_variant(Checkout(package), Request("yolov8n", head=key), PYTHON) for key in ("lscd", "efficient")]
    built = run_probe(MEASURE, {"configs": [each.model.config for each in made], "size": 64}, package, PYTHON)
    assert [sum(row["parameters"] for row in rows) for rows in built] == [2_371_955, 2_455_312]
    if classes == 2:
        assert "Segment" in refusal("yaml", "--target", package, "--base", "yolov8n-seg", "--head", "lscd")

    yoloinject("remove", "--all", "--target", package)
    assert snapshot(package) == original


def test_a_release_that_knows_a_detector_by_its_exact_name_is_refused(tmp_path):
    package = copy_checkout(tmp_path, "8.1.34")
    original = snapshot(package)
    assert "only by the stock head's exact name" in refusal("add", "lscd", "--target", package)
    assert snapshot(package) == original


def test_remove_restores_the_checkout_in_either_order(checkout):
    original = snapshot(checkout)
    yoloinject("add", "efficient", "--no-verify")
    with_one = snapshot(checkout)
    yoloinject("add", "lscd", "--no-verify")
    yoloinject("remove", "lscd")
    assert snapshot(checkout) == with_one
    yoloinject("add", "lscd", "--no-verify")
    yoloinject("remove", "efficient")
    yoloinject("remove", "lscd")
    assert snapshot(checkout) == original


def test_a_registry_that_the_head_never_meets_does_no_harm(checkout):
    for branch in ("        elif m is Concat:", "        elif m is CBLinear:"):  # above and below the heads' own
        edit(checkout, branch, f"        elif m in registry():\n            c2 = 1\n{branch}")
    yoloinject("add", "lscd", "--no-verify")
    assert Checkout(checkout).parser.main.naming("Detect_LSCD")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("m in registry()", "cannot tell whether"),
        ("m.__name__ == 'Segment'", "in a way that the new class cannot be added to"),
    ],
)
def test_a_rule_in_the_heads_branch_that_cannot_be_joined_is_refused(checkout, rule, cause):
    edit(checkout, HEAD_RULE, f"            if {rule}:\n                n = 1\n{HEAD_RULE}")
    assert cause in refusal("add", "lscd", "--no-verify")


def test_verification_finds_a_head_whose_tower_is_passed_over(checkout):
    old, new = "self.forward_head(x, **self.one2many)", "Detect.forward_head(self, x, self.cv2, self.cv3)"
    edit(checkout, old, new, "nn/modules/head.py")
    original = snapshot(checkout)
    assert "Detect_Efficient: its `tower` never runs" in yoloinject("add", "efficient", code=1).stderr
    assert snapshot(checkout) == original
