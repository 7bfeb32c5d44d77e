import re
from pathlib import Path

import pytest

from tests.support.cli import refusal, yoloinject
from tests.support.heads import faults_in_life
from tests.support.variants import PYTHON, changed, step_faults
from tests.support.wide import wide
from yoloinject import Project
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.lookup import load_model
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request

# Unfused, at 80 classes.
PARAMETERS = {
    "seam": {"yolo11n": 2_727_568, "yolov8n": 3_260_688, "yolo26n": 2_675_768},
    "dyhead": {"yolo11n": 2_746_792, "yolov8n": 3_118_888, "yolo26n": 2_745_424},
    "lscd": {"yolo11n": 2_271_587, "yolov8n": 2_371_955, "yolo26n": 2_479_630, "yolo11n-seg": 2_524_355},
    "efficient": {"yolo11n": 2_354_944, "yolov8n": 2_455_312, "yolo26n": 2_600_024},
    "rtdetr": {"yolo11n": 9_543_500, "yolov8n": 9_643_868, "yolo26n": 9_646_956},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(checkout, base, head=None, **changes):
    return make_variant(checkout, Request(str(base), head=head, **changes), PYTHON)


def by_hand(made, name="yolo11n-mine.yaml"):
    """Save a variant without its header, so that nothing says how it was made."""
    lines = made.data.decode().splitlines(keepends=True)
    Path(name).write_text("".join(line for line in lines if not line.startswith("#")), encoding="utf-8")
    return name


def measured(checkout, variants):
    request = {"configs": [made.model.config for made in variants], "size": 128}
    return run_probe(MEASURE, request, checkout.package, PYTHON)


def test_parameter_counts(everything):
    cases = [(head, base) for head, bases in PARAMETERS.items() for base in bases]
    built = measured(everything, [make(everything, base, head) for head, base in cases])
    found = {case: sum(row["parameters"] for row in rows) for case, rows in zip(cases, built, strict=True)}
    assert found == {(head, base): PARAMETERS[head][base] for head, base in cases}


@pytest.mark.parametrize(
    ("base", "row"),
    [
        ("yolo11n", ["Detect_LSCD", ["nc"]]),
        ("yolov8n-seg", ["Segment_LSCD", ["nc", 32, 256]]),
        ("yolo26n-pose", ["Pose26_LSCD", ["nc", "kpt_shape"]]),
        ("yolo26n-obb", ["OBB26_LSCD", ["nc", 1]]),
    ],
)
def test_a_subclass_changes_the_last_rows_class_and_nothing_else(everything, base, row):
    made = make(everything, base, "LSCD")
    last = made.base.document.rows[-1]
    assert changed(made) == {last.index: [last.sources, 1, *row]}
    assert made.name == f"{base}-lscd.yaml"


def test_dyhead_rows(everything):
    made = make(everything, "yolo26n-p2", "dyhead", settings={"blocks": "3"})
    assert list(changed(made).values()) == [
        *([source, 1, "Conv", [256, 1, 1]] for source in (19, 22, 25, 28)),
        [[29, 30, 31, 32], 1, "DyHead", []],
        [-1, 1, "DyHead", []],
        [-1, 1, "DyHead", []],
        [-1, 1, "Pick", [0]],
        *([35, 1, "Pick", [index]] for index in (1, 2, 3)),
    ]
    assert made.model.document.rows[-1].fields == [[36, 37, 38, 39], 1, "Detect", ["nc"]]


def test_seam_as_a_head_is_seam_before_the_head(everything):
    settings = {"reduction": "8"}
    as_module = make(everything, "yolo11n", modules=("seam",), settings=settings)
    assert make(everything, "yolo11n", "seam", settings=settings).model.config == as_module.model.config


def test_yolov8_with_rtdetr_is_the_stock_model(everything):
    made, stock = make(everything, "yolov8n", "rtdetr"), load_model(everything, "yolov8n-rtdetr")
    assert [row.fields for row in made.model.document.rows] == [row.fields for row in stock.document.rows]


def test_rtdetr_is_in_the_files_name(stocked):
    words = ("yaml", "--target", stocked, "--head", "rtdetr", "--base")
    said = yoloinject(*words, "yolo11n").stderr
    assert "model=yolo11n-rtdetr.yaml" in said and "RTDETR(...)" in said
    assert "model=yolov8n-rtdetr-variant.yaml" in yoloinject(*words, "yolov8n").stderr  # not the stock file's name
    message = refusal(*words, "yolo11n", "-o", "yolo11n-mine.yaml")
    assert "'rtdetr' in its name" in message and not Path("yolo11n-mine.yaml").exists()
    yoloinject(*words, "yolo11n", "-o", message.split("Try -o ")[1].strip().rstrip("."))


def test_rtdetr_needs_no_add(checkout):
    assert changed(make(Checkout(checkout), "yolo11n", "rtdetr", nc=3)) == {
        23: [[16, 19, 22], 1, "RTDETRDecoder", ["nc"]]
    }
    for key in ("lscd", "dyhead", "seam"):
        assert f"Run `yoloinject add {key}` first" in refusal("yaml", "--base", "yolo11n", "--head", key)


def test_prefixed_classes_are_used(checkout):
    yoloinject("add", "lscd", "dyhead", "--prefix", "My", "--no-verify")
    assert changed(make(Checkout(checkout), "yolo11n-seg", "lscd"))[23][2] == "MySegment_LSCD"
    assert changed(make(Checkout(checkout), "yolo11n", "dyhead"))[26][2] == "MyDyHead"


@pytest.mark.parametrize(
    ("base", "head", "changes", "cause"),
    [
        ("yolov10n", "lscd", {}, "ends in v10Detect"),
        ("yolov8s-worldv2", "efficient", {}, "ends in WorldDetect"),
        ("yoloe-11s-seg", "lscd", {}, "ends in YOLOESegment"),
        ("rtdetr-l", "lscd", {}, "ends in RTDETRDecoder"),
        ("rtdetr-l", "rtdetr", {}, "already"),
        ("yolo11n-seg", "rtdetr", {}, "only a plain detect head"),
        ("yolov8s-worldv2", "rtdetr", {}, "only a plain detect head"),
        ("yolo11n", "rtdetr", {"losses": ("wiou",)}, "computes its loss in another way"),
        ("yolo11n-cls", "dyhead", {}, "is a classifier"),
        ("yolo11n", "dyhead", {"settings": {"blocks": "0"}}, "not a valid value"),
        ("yolo11n", "lscd", {"settings": {"blocks": "2"}}, "lscd has no option"),
        ("yolo11n", "se", {}, "se is not a head"),
        ("yolo11n", "Detect_SEAM", {}, "which is a different model"),
        ("yolo11n", None, {"modules": ("lscd",)}, "--head lscd"),
        ("yolo11n", None, {"modules": ("dyhead",), "insert": ("before:Detect",)}, "--head dyhead"),
        ("yolo11n", None, {"modules": ("rtdetr",)}, "--head rtdetr"),
    ],
)
def test_refusals(everything, base, head, changes, cause):
    with pytest.raises(Refusal, match=cause):
        make(everything, base, head, **changes)


def test_rtdetr_is_refused_on_a_base_with_another_loss(everything):
    with pytest.raises(Refusal, match="has another loss"):
        make(everything, by_hand(make(everything, "yolo11n", losses=("wiou",))), "rtdetr")


def test_dyhead_is_refused_where_a_level_is_left_out(everything):
    text = load_model(everything, "yolo11n").document.text
    Path("gap.yaml").write_text(text.replace("[16, 19, 22]", "[16, 22]"), encoding="utf-8")
    with pytest.raises(Refusal, match="leaves a level out"):
        make(everything, "gap.yaml", "dyhead")


@pytest.mark.parametrize("first", ["lscd", "dyhead", wide("seam")])
@pytest.mark.parametrize("second", ["lscd", "efficient", "rtdetr", "dyhead", "seam"])
def test_a_second_head_is_refused_or_said_to_join_the_first(everything, first, second):
    base = by_hand(make(everything, "yolo11n", first))
    if first == second or (first == "lscd" and second in ("efficient", "rtdetr")):
        with pytest.raises(Refusal, match=f"has (the head )?{first}"):
            make(everything, base, second)
    else:
        assert f"The base has the head {first} too" in make(everything, base, second).notes[-1]


@pytest.mark.parametrize(("head", "inputs"), [("lscd", [16, 19, 22]), ("dyhead", [28, 29, 30]), ("seam", [23, 24, 25])])
def test_places_keep_their_meaning(everything, head, inputs):
    base = by_hand(make(everything, "yolo11n", head))
    before = make(everything, base, modules=("se",), insert=("before:Detect",))
    assert [before.model.document.rows[index].inputs[0] for index in changed(before)] == inputs
    assert list(changed(make(everything, base, modules=("se",), replace=("neck:P3",)))) == [16]
    assert list(changed(make(everything, base, modules=("se",), insert=("after:neck:P3",)))) == [17]


def test_heads_follow_new_levels_necks_and_backbones(everything):
    changes = [
        ("lscd", {"levels": "P2-P4"}),
        ("efficient", {"levels": "P3-P6", "neck": "hsfpn"}),
        ("dyhead", {"levels": "P2-P5", "neck": "bifpn"}),
        ("seam", {"levels": "P2-P4", "trim_backbone": True}),
        ("rtdetr", {"levels": "P3-P6", "neck": "ccfm"}),
        ("lscd", {"backbone": "starnet_s050"}),
    ]
    variants = [make(everything, "yolo11n", head, **others) for head, others in changes]
    strides = [
        [rows[source]["stride"] for source in made.model.document.rows[-1].inputs]
        for made, rows in zip(variants, measured(everything, variants), strict=True)
    ]
    assert strides == [[4, 8, 16], [8, 16, 32, 64], [4, 8, 16, 32], [4, 8, 16], [8, 16, 32, 64], [8, 16, 32]]


def test_a_chosen_loss_changes_its_own_term_alone(everything):
    bases = [by_hand(make(everything, "yolo26n-seg", "lscd"), "yolo26n-seg-mine.yaml")]
    bases.append(by_hand(make(everything, "yolo11n", "dyhead")))
    assert step_faults(everything, *bases) == []


@pytest.mark.parametrize(("base", "head"), [("yolo26n-pose", "lscd"), wide("yolov8n", "dyhead")])
@pytest.mark.wide
def test_a_head_trains_resumes_fuses_and_exports(stocked, tmp_path, base, head):
    """benchmarks/heads.py does this for every head, family and task."""
    assert faults_in_life(stocked, tmp_path, [(base, head)]) == {}


SMALL = """
nc: 3
backbone:
  - [-1, 1, Conv, [32, 8, 8, 0]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [64, 3, 2]]
head:
  - [[0, 1, 2], 1, Detect, [nc]]
"""


@pytest.mark.wide
def test_check_and_layers_take_every_head(checkout):
    project = Project(checkout)
    project.add(*PARAMETERS, verify=False)
    Path("small.yaml").write_text(SMALL, encoding="utf-8")
    files = [project.yaml(base="small.yaml", head=head).path for head in PARAMETERS]
    said = yoloinject("check", *files, "--no-cost", "--imgsz", 128).output
    assert "warning" not in said and said.count("Passed") == len(files), said
    listed = yoloinject("layers", "small-dyhead.yaml").stdout
    assert re.findall(r"Pick.*(P\d)", listed) == ["P3", "P4", "P5"], listed
