"""ultralytics' own blocks after --module."""

import shlex
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout, release, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.variants import PYTHON, build_beside_bases, changed, differences, variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.stock_blocks import UNCONDITIONAL
from yoloinject.study.folder import Study
from yoloinject.study.models import line_up
from yoloinject.study.sweep import Sweep


@pytest.mark.parametrize(
    ("base", "module", "policy", "row", "note"),
    [
        # C3k2's shortcut is on by default, and C2f's is off.
        ("yolo11n", "C2f", {"replace": "13"}, [2, "C2f", [512, True]], None),
        ("yolo11m", "c2f", {"replace": "2"}, [2, "C2f", [256, True, 1, 0.25]], "has c3k=True."),
        ("yolov8n", "C3Ghost", {"replace": "12"}, [3, "C3Ghost", [512, False]], None),
        ("yolov8n", "C3", {"replace": "P3"}, [6, "C3", [256]], None),
        ("yolov9t", "C2f", {"replace": "P4"}, [3, "C2f", [96]], "has c3=96, c4=48."),
        ("yolov10n", "C2f", {"replace": "22"}, [3, "C2f", [1024, True]], "has lk=True."),
        ("yolo11n", "adown", {"replace": "3"}, [1, "ADown", [256]], None),
        ("yolo11n", "scdown", {"replace": "3"}, [1, "SCDown", [256, 3, 2]], None),
        ("yolo11n", "dwconv", {"replace": "3"}, [1, "DWConv", [256, 3, 2]], None),
        ("yolo11n", "ghost", {"replace": "3"}, [1, "GhostConv", [256, 3, 2]], None),
        ("yolo11n", "ghost", {"replace": "P4"}, [2, "C3k2_Ghost", [512, True]], None),
        ("yolo11n", "repconv", {"replace": "3"}, [1, "RepConv", [256, 3, 2]], None),
        ("yolov9c", "Conv", {"replace": "3"}, [1, "Conv", [256, 3, 2]], None),
        ("yolo11n", "Focus", {"replace": "0"}, [1, "Focus", [64, 3]], None),
        ("yolo11n", "ConvTranspose", {"replace": "11"}, [1, "ConvTranspose", [1024, 2, 2]], None),
        ("yolo11n", "PSA", {}, [1, "PSA", [1024]], "has repeats=2."),
        ("yolov8n", "C2PSA", {}, [1, "C2PSA", [1024]], None),
        ("yolo26n", "SPPF", {"k": 7}, [1, "SPPF", [1024, 7, 3, True]], None),
        ("yolo11n", "A2C2f", {"replace": "P5"}, [2, "A2C2f", [1024, True, 1]], "has c3k=True."),
    ],
)
def test_arguments_are_carried_by_name(everything, base, module, policy, row, note):
    made = variant(everything, base, module, **policy)
    assert [fields[1:] for fields in changed(made).values()] == [row]
    assert [note in each for each in made.notes] == ([True] if note else [])
    assert not made.warnings


@pytest.mark.parametrize(
    ("base", "module", "policy", "cause"),
    [
        ("yolo11n", "C2f", {"replace": "all"}, "with no C3k2 left"),
        ("yolov8n", "C3k2", {"replace": "P5"}, "with C3k2 in the model"),
        ("yolov8n", "C2f", {"replace": "P5"}, "needs no change"),
        ("yolo11n", "C2f", {"replace": "down"}, "no block that C2f can replace"),
        ("yolo11n", "C2f+C3", {"replace": "P5"}, "already has C2f"),
        ("yolo11n", "C3Gost", {}, "Did you mean C3Ghost"),
        ("yolo11n", "ELAN1", {}, "--set c3=VALUE"),
        ("yolo11n", "Conv", {"replace": "3", "s": 1}, "needs s=2"),
        ("yolo11n", "C2f", {"replace": "P5", "shortcut": "maybe"}, "true or false"),
        ("yolo11m", "C3k2", {"replace": "P5", "c3k": False}, "from parse_model at scale m"),
        ("yolo11l", "A2C2f", {"replace": "P2"}, "more arguments from parse_model"),
        ("yolo11n", "adown", {"replace": "0"}, "reads the image"),
        ("yolov5n", "adown", {"replace": "10"}, "has stride 1"),
        ("yolov5n", "ghost", {"replace": "0"}, "kernel or a padding"),
        ("yolov5n", "repconv", {"replace": "10"}, "has k=1"),
        ("yolo11n", "A2C2f", {"replace": "P2"}, "does not run with A2C2f there.*multiple of 32"),
        ("yolo11n", "aifi", {"num_heads": 5}, "choose from 1, 2, 4"),
    ],
)
def test_a_block_that_does_not_fit_is_refused(everything, base, module, policy, cause):
    with pytest.raises(Refusal, match=cause):
        variant(everything, base, module, **policy)


def test_the_blocks_that_are_not_built_on_trial_do_build_with_the_rest_untouched(everything):
    variants = [
        variant(everything, "yolo11n", name) for name in sorted(UNCONDITIONAL - {"Conv", "SPPF", "C3k2", "Bottleneck"})
    ]
    for made, (layers, stock) in zip(variants, build_beside_bases(everything.package, variants), strict=True):
        assert changed(made) and not differences(made, layers, stock), made.name


def test_attention_follows_a_stock_block_that_takes_its_row(everything):
    made = variant(everything, "yolo11n", "ema+C3Ghost+GhostConv", replace="16,17")
    assert [row[2] for row in changed(made).values()] == ["C3Ghost", "EMA", "GhostConv"]


def test_a_pristine_checkout_needs_no_add_for_a_variant_its_again_line_or_a_sweep(checkout):
    original, file = snapshot(checkout), Path("yolo11n-c3ghost-neck.yaml")
    yoloinject("add", "adown", "aifi", "dwconv", "scdown", "sppelan")
    yoloinject("yaml", "--base", "yolo11n", "--module", "c3ghost", "--replace", "neck")
    data = file.read_bytes()
    [again] = [line for line in data.decode().splitlines() if line.startswith(("# again:", "# needs:"))]
    file.unlink()
    yoloinject(*shlex.split(again)[3:])
    assert file.read_bytes() == data

    sweep = Sweep("yolo11n", modules=["C2f,C3Ghost"], replace=["neck"])
    models = line_up(Checkout(checkout), [], sweep, PYTHON, Study(Path("study"))).models
    assert [model.document.rows[13].module for model in models.values()] == ["C3k2", "C2f", "C3Ghost"]
    assert snapshot(checkout) == original


@pytest.mark.parametrize("restored", [False, True], ids=["whole", "tasks-restored"])
def test_remove_leaves_the_stock_classes_in_the_parser(checkout, restored):
    original = snapshot(checkout)
    yoloinject("add", "ghost", "repconv", "--no-verify")
    if restored:  # as by git: the note goes too, which says that RepConv was imported before
        (checkout / "nn/tasks.py").write_bytes(original["nn/tasks.py"])
    yoloinject("remove", "ghost", "repconv")
    assert snapshot(checkout) == original


@pytest.mark.parametrize("key", ["adown", "scdown", "sppelan", "aifi", "repconv"])
def test_a_release_that_lacks_the_class_is_refused(key):
    package = release("8.0.58")
    for words in (("add", key, "--dry-run"), ("yaml", "--base", "yolov8n", "--module", key, "--dry-run")):
        assert "is newer than ultralytics 8.0.58" in " ".join(refusal(*words, "--target", package).split())


def test_an_early_release_builds_the_entries_that_it_has(tmp_path):
    package = copy_checkout(tmp_path, "8.0.58")
    yoloinject("add", "ghost", "rfb", "se", "--no-verify", "--target", package)
    variants = [variant(package, "yolov8n", "ghost+rfb", replace="down,P4,SPPF", then="se")]
    variants += [variant(package, "yolov8n", "C3Ghost+dwconv", replace="neck,neck:down")]
    for made, (layers, stock) in zip(variants, build_beside_bases(package, variants), strict=True):
        assert not differences(made, layers, stock)
