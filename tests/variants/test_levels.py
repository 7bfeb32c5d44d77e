import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import release
from tests.support.cli import yoloinject
from tests.support.drawings import draw_dataset
from tests.support.variants import PYTHON
from tests.support.wide import wide
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.lookup import load_model
from yoloinject.probe_process import environment
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE
from yoloinject.variants.levels.choice import parse_levels
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request


def with_levels(checkout, base, levels, **changes):
    """`levels` may end in " trimmed"."""
    text, _, trimmed = levels.partition(" ")
    return make_variant(
        checkout, Request(str(base), levels=text or None, trim_backbone=bool(trimmed), **changes), PYTHON
    )


def resolved(model):
    return [(row.section, row.inputs, row.repeats, row.module, row.arguments) for row in model.document.rows]


def measured(checkout, variants):
    request = {"configs": [made.model.config for made in variants], "size": 128}
    return run_probe(MEASURE, request, checkout.package, PYTHON)


def by_hand(folder, made):
    """Save a variant without its header, as if a user had written it."""
    path = folder / made.name
    path.write_bytes(made.data.partition(b"\n\n")[2])
    return path


def in_checkout(checkout, jobs):
    command = [sys.executable, Path(__file__).with_name("run_levels.py"), json.dumps(jobs, default=str)]
    result = subprocess.run(
        command, cwd=checkout.package.parent, env=environment(checkout.package), capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("base", "levels", "stock"),
    [
        ("yolov8n", "P2-P5", "yolov8n-p2"),
        ("yolo26n", "P2-P5", "yolo26n-p2"),
        ("yolov8n-ghost", "P2-P5", "yolov8n-ghost-p2"),
        ("yolov5n", "P3-P6", "yolov5n-p6"),
        ("yolov8n-ghost", "P3-P6", "yolov8n-ghost-p6"),
    ],
)
def test_where_ultralytics_has_the_model_every_row_is_equal(everything, base, levels, stock):
    assert resolved(with_levels(everything, base, levels).model) == resolved(load_model(everything, stock))


def test_yolo26_keeps_the_shortcut_that_its_stock_p6_file_turns_off(everything):
    ours, stock = (
        resolved(with_levels(everything, "yolo26n", "P3-P6").model),
        resolved(load_model(everything, "yolo26n-p6")),
    )
    assert [(mine[3:], its[3:]) for mine, its in zip(ours, stock, strict=True) if mine != its] == [
        (("SPPF", [1024, 5, 3, True]), ("SPPF", [1024, 5, 3, False]))
    ]


@pytest.mark.parametrize("task", ["", "-seg", "-pose"])
def test_yolov8_keeps_the_block_that_its_stock_p6_files_change(everything, task):
    ours = resolved(with_levels(everything, f"yolov8n{task}", "P3-P6").model)
    stock = resolved(load_model(everything, f"yolov8n{task}-p6"))
    # `False` is the default of the argument that C2's rows add.
    assert ours == [(*row[:3], "C2f", row[4][:1]) if row[3] == "C2" else row for row in stock]


def test_the_costs_of_yolo11n(everything, tmp_path):
    costs = {
        "P2-P5": [30, 2_740_032, 11.5],
        "P2-P4": [27, 1_987_328, 10.9],
        "P2-P4 trimmed": [22, 924_928, 10.4],
        "P3-P4": [21, 1_871_376, 6.1],
        "P3-P6": [32, 4_138_000, 6.5],
    }
    jobs = [["cost", by_hand(tmp_path, with_levels(everything, "yolo11n", levels))] for levels in costs]
    assert in_checkout(everything, jobs) == list(costs.values())


def test_the_counts_of_other_families(everything):
    counts = {("yolo12n", "P2-P5"): 2_907_312, ("yolo26n", "P3-P6"): 4_063_872, ("yolov8n", "P3-P6"): 5_072_416}
    variants = [with_levels(everything, *case) for case in counts]
    assert [sum(row["parameters"] for row in rows) for rows in measured(everything, variants)] == list(counts.values())
    assert "as many as the base's P3. The output at P3 grows from 256 to 512 channels" in " ".join(variants[0].notes)


def test_every_kind_of_neck_builds_and_gives_the_head_its_strides(everything):
    cases = [
        ("yolov3-tiny", "P3-P5", [8, 16, 32]),
        ("yolov5n", "P2-P4 trimmed", [4, 8, 16]),
        ("yolov5n-p6", "P3-P4 trimmed", [8, 16]),
        ("yolov6n", "P2-P6", [4, 8, 16, 32, 64]),
        ("yolov8n-p2", "P1-P3", [2, 4, 8]),
        ("yolov9t", "P2-P6", [4, 8, 16, 32, 64]),
        ("yolov9t", "P3-P4 trimmed", [8, 16]),
        ("yolov10n", "P2-P6", [4, 8, 16, 32, 64]),
        ("yolo11n-obb", "P4-P6", [16, 32, 64]),
        ("yolo11n-pose", "P3,P5", [8, 32]),
        ("yolo26n", "P4", [16]),
        ("yolov8n-world", "P2-P4 trimmed", [4, 8, 16]),
        ("yolov8n-rtdetr", "P2-P6", [4, 8, 16, 32, 64]),
    ]
    variants = [with_levels(everything, base, levels) for base, levels, _ in cases]
    for made, rows, (*_, strides) in zip(variants, measured(everything, variants), cases, strict=True):
        assert [rows[source]["stride"] for source in made.model.document.rows[-1].inputs] == strides


def test_a_trimmed_backbone_ends_in_its_own_closing_rows_at_the_channels_of_p4(everything):
    assert [row[1:] for row in resolved(with_levels(everything, "yolo11n", "P3-P4 trimmed").model)[6:]] == [
        ([5], 2, "C3k2", [512, True]),
        ([6], 1, "SPPF", [512, 5]),
        ([7], 2, "C2PSA", [512]),
        ([8], 1, "nn.Upsample", ["None", 2, "nearest"]),
        ([9, 4], 1, "Concat", [1]),
        ([10], 2, "C3k2", [256, False]),
        ([11], 1, "Conv", [256, 3, 2]),
        ([12, 8], 1, "Concat", [1]),
        ([13], 2, "C3k2", [512, False]),
        ([11, 14], 1, "Detect", ["nc"]),
    ]


@pytest.mark.parametrize(
    ("base", "levels", "index", "row"),
    [
        ("yolov9c", "P2-P5", 18, ([17], 1, "RepNCSPELAN4", [128, 128, 64, 1])),
        ("yolov9m", "P2-P5", 19, ([18], 1, "AConv", [96])),  # half of 180, rounded up
        ("yolov9e", "P2-P5", 37, ([36, 19], 1, "Concat", [1])),
        ("yolov9t", "P3-P4 trimmed", 7, ([6], 1, "SPPELAN", [96, 48])),
        ("yolov8n-world", "P2-P5", 18, ([17], 3, "C2fAttn", [128, 64, 2])),
        ("yolov8n-world", "P2-P4", 22, ([21, 12, 9], 1, "ImagePoolingAttn", [256])),
        ("yolov8n-world", "P3", 16, ([15], 1, "WorldDetect", ["nc", 512, False])),
        ("yolov3", "P2-P5", 33, ([32, 27, 22, 15], 1, "Detect", ["nc"])),
        ("rtdetr-l", "P2-P5", 24, ([1], 1, "Conv", [256, 1, 1, "None", 1, 1, False])),
        wide("rtdetr-resnet50", "P3-P6", 5, ([4], 1, "ResNetLayer", [2048, 512, 2, False, 3])),
        ("yolo12s", "P2-P5", 17, ([16], 2, "A2C2f", [128, False, -1])),
    ],
)
def test_the_rows_that_need_care(everything, base, levels, index, row):
    assert resolved(with_levels(everything, base, levels).model)[index][1:] == row


@pytest.mark.parametrize(
    ("base", "levels", "changes"),
    [
        ("yolo11n", "P2-P4 trimmed", {"modules": ("cot",), "replace": ("neck",), "losses": ("wiou",)}),
        ("yolov5n", "P2-P6", {"modules": ("dysample", "bifpn")}),
        wide("yolov8n", "P2-P6", {"modules": ("sa",), "insert": ("before:Detect",)}),
        wide("yolov8n", "P2-P4 trimmed", {"modules": ("se",), "insert": ("after:neck", "before:SPPF")}),
        ("yolov5n", "P2-P6", {"modules": ("eca",), "insert": ("before:up", "before:neck:down", "after:neck:down")}),
    ],
)
def test_a_base_with_modules_gives_what_the_levels_and_then_the_modules_give(
    everything, tmp_path, base, changes, levels
):
    stacked = with_levels(
        everything, by_hand(tmp_path, make_variant(everything, Request(base, **changes), PYTHON)), levels
    )
    expected = with_levels(everything, base, levels, **changes)
    assert resolved(stacked.model) == resolved(expected.model)
    assert stacked.model.config.get("injected_loss") == expected.model.config.get("injected_loss")


def test_what_ultralytics_could_not_validate_is_never_written(everything, tmp_path):
    """It takes the prototypes to be at stride 4, and pads images only for the head's strides."""
    masks, boxes = (draw_dataset(tmp_path / task, 1, 1, task) for task in ("segment", "detect"))
    segmenter = by_hand(tmp_path, with_levels(everything, "yolo11n-seg", "P2-P4", nc=2))
    detector = by_hand(tmp_path, with_levels(everything, "yolov8n-p6", "P3-P5", nc=2))
    p2_first, whole_backbone = tmp_path / "yolo11n-seg-p2-first.yaml", tmp_path / "yolov8n-whole.yaml"
    p2_first.write_bytes(segmenter.read_bytes().replace(b"[22, 25, 19]", b"[19, 22, 25]"))
    whole_backbone.write_bytes(load_model(everything, "yolov8n-p6").document.data.replace(b"26, 29]", b"26]"))
    cases = [(segmenter, masks), (detector, boxes), (p2_first, masks), (whole_backbone, boxes)]
    errors = in_checkout(everything, [["validate", *case, tmp_path] for case in cases])
    assert [bool(error) for error in errors] == [False, False, True, True], errors


def test_a_release_that_validates_any_masks_gets_finer_prototypes():
    made = with_levels(Checkout(release("8.3.0")), "yolo11n-seg", "P2-P5")
    assert made.model.document.rows[-1].inputs == [19, 22, 25, 28]
    assert "The mask prototypes move from stride 4 to 2." in made.notes


@pytest.mark.parametrize(
    ("base", "levels", "said"),
    [
        ("yolo11n", "P2-P5", ["P2-P5, in place of P3-P5", "hidden layers from its first input, which is now P2"]),
        ("yolo11n", "P3-P4", ["P3-P4, in place", "a multiple of 32"]),
        ("yolo11n", "P3-P6", ["P3-P6, in place", "freeze=13"]),
        ("yolov8n", "P3-P4 trimmed", ["P3-P4, in place", "freeze=8"]),
        ("yolov8n-p6", "P3-P5", ["P6 stage is removed too", "P3-P5, in place", "freeze=10"]),
        ("yolo11n-seg", "P2-P5", ["P2-P5, in place", "stay at stride 4"]),
        ("rtdetr-l", "P3-P6", ["P3-P6, in place", "freeze=12", "a multiple of 64"]),
        ("yoloe-11s", "P2-P4", ["P2-P4, in place", "hidden layers", "a multiple of 32", "only text prompts"]),
    ],
)
def test_the_side_effects_are_said(everything, base, levels, said):
    made = with_levels(everything, base, levels)
    for words, line in zip(said, [*made.notes, *made.warnings], strict=True):
        assert words in line


@pytest.mark.parametrize(
    ("base", "levels", "cause"),
    [
        ("yolo11n", "p3-p5", "has the levels P3-P5 already"),
        ("yolo11n", " trimmed", "nothing to remove"),
        ("yolo11n", "P2-P5 trimmed", "nothing to remove"),
        ("yolo11n", "P3-P7", "not P7"),
        ("yolov3", "P3-P6", "no bottom-up path"),
        ("yolov3", "P3-P4 trimmed", "no bottom-up path"),
        ("yolov3-tiny", "P2-P5", "not P2"),
        ("yolov9e", "P3-P6", "CBFuse"),
        ("yolov9e", "P3-P4 trimmed", "CBFuse"),
        ("yoloe-11s", "P2-P5", "exactly three consecutive levels"),
        ("yolo26n-seg", "P2-P5", "only masks at stride 4"),
        ("yolo11n-seg", "P4-P5", "only masks at stride 4"),
        ("yolo26n-seg", "P3,P5", "consecutive levels"),
        ("yolo26n-sem", "P2-P4", "no detection levels"),
        ("yolo11n-cls", "P2-P5", "classifier"),
    ],
)
def test_levels_without_a_meaning_are_refused(everything, base, levels, cause):
    with pytest.raises(Refusal, match=cause):
        with_levels(everything, base, levels)


def test_a_hand_written_model_that_cannot_follow_is_refused(everything, tmp_path):
    fused = make_variant(everything, Request("yolov8n", modules=("asff",)), PYTHON)
    with pytest.raises(Refusal, match=r"\(ASFF\) joins maps"):
        with_levels(everything, by_hand(tmp_path, fused), "P2-P5")
    with pytest.raises(Refusal, match="has rows at P5 already"):
        with_levels(everything, by_hand(tmp_path, with_levels(everything, "yolov8n", "P3-P4")), "P3-P5")


@pytest.mark.parametrize(
    "text", ["P2-P4", "p2-p4", " P2 - P4 ", "2-4", "P4-P2", "P2,P3,P4", "P2P3P4", "Ｐ２－Ｐ４", "P2、P3~P4"]
)
def test_levels_may_be_spelt_in_any_usual_way(text):
    assert parse_levels(text) == [2, 3, 4]


@pytest.mark.parametrize("text", ["", "P", "P2-", "P0-P3", "P3-P9", "P25", "small"])
def test_what_names_no_levels_is_refused(text):
    with pytest.raises(Refusal, match="does not name levels"):
        parse_levels(text)


@pytest.mark.parametrize(
    ("base", "levels", "name"),
    [
        ("yolov8s", "p2", "yolov8s-p2-only.yaml"),
        ("yolov5m-p6", "P3-P5", "yolov5m-p6-p3-p5.yaml"),
        ("yolov8s", "p3-p6", "yolov8s-p3-p6.yaml"),
    ],
)
def test_the_file_loads_as_itself_at_the_base_s_scale(stocked, everything, tmp_path, monkeypatch, base, levels, name):
    monkeypatch.chdir(tmp_path)
    yoloinject("yaml", "--base", base, "--levels", levels, "--target", stocked)
    [file] = tmp_path.iterdir()
    assert file.name == name
    model = load_model(everything, file.name)
    assert (model.document.data, model.scale) == (file.read_bytes(), base[6])


def test_comments_name_the_new_levels(everything):
    text = with_levels(everything, "yolo11n", "P2-P6").data.decode()
    for line in ("[768, 3, 2]] # 7 (P5/32)", "[1024, 3, 2]] # 9-P6/64", "# 36 (P6/64)", "# Detect(P2, P3, P4, P5, P6)"):
        assert line in text
