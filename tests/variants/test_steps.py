"""Changes give the same model in one command and stacked, in any order."""

import itertools
from pathlib import Path

import pytest

from tests.support.cli import refusal, yoloinject
from yoloinject import Project, Refusal
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.lookup import load_model

CHANGES = {
    "levels": {"levels": "P2-P4"},
    "neck": {"neck": "bifpn"},
    "head": {"head": "dyhead"},
    "module": {"module": "cot", "replace": "P4,neck:P4"},
}


@pytest.fixture
def project(stocked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(stocked)


def stacked(project, *steps):
    base = "yolo11n"
    for number, step in enumerate(steps):
        base = project.yaml(base=base, output=f"yolo11n-step{number}.yaml", force=True, **step).path
    return load_model(Checkout(project.package), str(base))


def modules(model):
    return [row.module for row in model.document.rows]


@pytest.mark.parametrize("pair", list(itertools.combinations(reversed(CHANGES), 2)), ids="-".join)
def test_two_stacked_changes_give_what_one_command_does(project, pair):
    """Each pair is stacked against the order in which its changes go in."""
    first, second = (CHANGES[name] for name in pair)
    assert stacked(project, first, second).config == stacked(project, first | second).config


def test_a_module_before_the_head_is_on_a_new_level_too(project):
    model = stacked(project, {"module": "se", "insert": "before:Detect"}, {"loss": "wiou"}, {"levels": "P2-P5"})
    assert modules(model)[-5:] == ["SE"] * 4 + ["Detect"]
    assert model.config["injected_loss"] == {"box": "wiou"}


def test_a_row_s_number_keeps_the_meaning_that_it_had(project):
    """Row 22 is the neck's P5 block, and would be its second P3 block once P2 is in."""
    model = stacked(project, {"module": "cot", "replace": 22}, {"levels": "P2-P5"})
    assert modules(model)[-2:] == ["C3k2_CoT", "Detect"] and modules(model).count("C3k2_CoT") == 1


def test_a_numbered_position_is_not_copied_to_a_new_level(project):
    model = stacked(project, {"module": "ema", "insert": "after:16,19,22"}, {"levels": "P2-P5"})
    assert modules(model).count("EMA") == 3


@pytest.mark.parametrize("part", [{"levels": "P2-P5"}, {"neck": "bifpn"}, {"head": "dyhead"}], ids=str)
def test_a_number_gives_the_same_model_as_the_name_of_its_row(project, part):
    first = {"module": "cot", "replace": "neck:P3"}
    numbered, named = (
        stacked(project, first, {"module": "ema", "insert": f"after:{row}"}, part).config for row in (9, "SPPF")
    )
    assert numbered == named


def test_a_number_may_name_a_row_that_an_earlier_step_has_added(project):
    """With P2, row 19 is the block at stride 4. The SE moves it to 20."""
    steps = [{"levels": "P2-P5"}, {"module": "se", "insert": "after:4"}, {"module": "cot", "replace": 20}]
    by_name = [*steps[:2], {"module": "cot", "replace": "neck:P2"}]
    assert (
        stacked(project, *steps, {"levels": "P2-P4"}).config == stacked(project, *by_name, {"levels": "P2-P4"}).config
    )


@pytest.mark.parametrize(
    ("row", "part", "cause"),
    [
        (22, {"levels": "P2-P4"}, "remove or rebuild row 22"),
        (13, {"neck": "bifpn"}, "remove or rebuild row 13"),
        ("neck:P5", {"levels": "P2-P4"}, "after the change to P2-P4: yolo11n has no row at neck:P5"),
    ],
)
def test_a_module_is_not_lost_because_a_step_has_a_number(project, row, part, cause):
    with pytest.raises(Refusal, match=cause):
        stacked(project, {"module": "cot", "replace": row}, {"module": "ema", "insert": "after:2"}, part)


def test_a_later_neck_takes_the_place_of_an_earlier_one_and_heads_add_up(project):
    assert stacked(project, {"neck": "bifpn"}, {"neck": "hsfpn"}).config == stacked(project, {"neck": "hsfpn"}).config
    assert modules(stacked(project, {"head": "seam"}, {"head": "lscd"}))[-4:] == ["SEAM"] * 3 + ["Detect_LSCD"]


def test_a_part_that_is_replaced_leaves_the_name_and_one_that_is_there_is_refused(project):
    path = project.yaml(base="yolo11n", levels="P2-P5", neck="bifpn").path
    assert project.yaml(base=path, neck="hsfpn").path.name == "yolo11n-p2-p5-hsfpn.yaml"
    assert "has bifpn already" in refusal("yaml", "--base", path, "--neck", "bifpn", "--target", project.package)


def test_a_module_is_not_lost_with_the_part_that_held_it(project):
    project.yaml(base="yolo11n", module="dysample", replace="up", output="up.yaml")
    printed = refusal("yaml", "--base", "up.yaml", "--neck", "hsfpn", "--target", project.package)
    assert "--module dysample --replace up" in printed


def test_options_and_a_trimmed_backbone_last_through_a_later_step(project):
    passes, block = {"neck": "bifpn", "set": {"passes": 3}}, {"neck": "bifpn", "set": {"block": "C2f"}}
    assert stacked(project, passes, block).config == stacked(project, passes | {"set": "passes=3,block=C2f"}).config
    trimmed = {"levels": "P3-P4", "trim_backbone": True}
    assert (
        stacked(project, trimmed, {"levels": "P2-P4"}).config == stacked(project, trimmed | {"levels": "P2-P4"}).config
    )


def test_a_step_that_trims_the_backbone_may_come_before_the_one_with_the_levels(project):
    Path("paper.toml").write_text('base = "yolo11n"\n[[step]]\ntrim-backbone = true\n[[step]]\nlevels = "P2-P4"\n')
    applied = load_model(Checkout(project.package), str(project.apply("paper.toml", verify=False).path))
    assert applied.config == stacked(project, {"levels": "P2-P4", "trim_backbone": True}).config


def test_an_earlier_step_does_not_take_away_the_block_that_a_later_neck_names(project):
    with pytest.raises(Refusal, match="C2f would replace the new neck's RepC3"):
        stacked(project, {"module": "C2f", "replace": "neck"}, {"neck": "ccfm", "set": {"block": "RepC3"}})


def test_a_copy_at_another_scale_and_with_other_classes_keeps_its_recipe(project):
    change = {"module": "se", "insert": "after:neck:P3"}
    text = project.yaml(base="yolo11n", **change).data.decode()
    Path("yolo11s-copy.yaml").write_text(text.replace("nc: 80", "nc: 3"), encoding="utf-8")
    ours = project.yaml(base="yolo11s-copy.yaml", levels="P2-P5").path
    expected = project.yaml(base="yolo11s", levels="P2-P5", nc=3, **change).path
    checkout = Checkout(project.package)
    assert load_model(checkout, str(ours)).config == load_model(checkout, str(expected)).config
    assert load_model(checkout, str(ours)).header.first_base == "yolo11s"


def test_a_comment_is_kept_or_its_loss_is_said(project):
    path = project.yaml(base="yolo11n", module="se", insert="after:neck:P3").path
    path.write_bytes(path.read_bytes().replace(b"\nhead:", b"\n# MY NOTE\nhead:"))
    assert b"# MY NOTE" in project.yaml(base=path, head="lscd").data
    assert "own comments" in project.yaml(base=path, levels="P2-P5").warnings[-1]


def test_a_variant_that_was_edited_is_changed_as_it_is(project):
    path = project.yaml(base="yolo11n", module="cot", replace="P5", output="edited.yaml").path
    path.write_text(path.read_text(encoding="utf-8").replace("SPPF, [1024, 5]", "SPPF, [1024, 7]"), encoding="utf-8")
    text = project.yaml(base=path, levels="P2-P5").data.decode()
    assert "SPPF, [1024, 7]" in text and '# recipe: base = "edited.yaml"' in text


@pytest.mark.wide
def test_check_gives_the_cost_against_the_stock_model_though_the_files_between_are_gone(project):
    stacked(project, {"module": "cot", "replace": "P4,P5"}, {"module": "sa", "insert": "before:SPPF"})
    Path("yolo11n-step0.yaml").unlink()
    printed = yoloinject("check", "yolo11n-step1.yaml", "--imgsz", 64, "--target", project.package).output
    [line] = (line for line in printed.splitlines() if line.startswith("parameters"))
    assert line.split() == ["parameters", f"{2_653_008 + 96:,}", "2,624,080", "+1.1%"]
