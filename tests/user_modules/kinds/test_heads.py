"""A user's own heads, from `add` to a trained and exported model."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from ultralytics.nn.tasks import DetectionModel

from tests.support.checkouts import copy_checkout, release, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.heads import faults_in_life
from yoloinject import Project, Refusal
from yoloinject.checkout.checkout import Checkout

HERE = Path(__file__).parent


def own_file(name, folder):
    return shutil.copy(HERE / "files" / f"{name}.py.txt", folder / f"{name}.py")


def add_both(folder, version=None):
    package = copy_checkout(folder, version)
    files = [own_file(name, folder) for name in ("posted_heads", "derived_heads")]
    return package, yoloinject("add", *files, "--target", package).stderr


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    return add_both(tmp_path_factory.mktemp("heads"))


@pytest.fixture
def write(added, tmp_path):
    def write(head, base="yolo11n", **changes):
        return Project(added[0]).yaml(base=base, head=head, output=tmp_path / f"{base}-{head}.yaml", **changes)

    return write


def left_out(said, name):
    return next(line for line in said.splitlines() if f"{name} is left out" in line)


def test_each_head_that_works_is_added_and_the_others_are_explained(added):
    package, said = added
    parents = {name: row.parent for name, (_, row) in Checkout(package).injected_classes.items()}
    derived = ["Detect_Gated", "Detect_Slim", "Detect_HalfChanged", "Detect_Equal", "Detect_Four"]
    detecting = dict.fromkeys(["SharedHead", "Detect_SharedHead", *derived], "Detect")
    assert parents == {**detecting, "Segment_Shared": "Segment"}
    assert "its `gates` gets no gradient" in left_out(said, "Detect_Unused")
    assert "written for ultralytics 8.3" in left_out(said, "Detect_Older")
    assert "head with anchors" in left_out(said, "Detect_Anchored")


def test_ultralytics_treats_them_as_heads_and_their_options_land_in_the_right_place(added, write):
    files = [
        write("posted_heads", set={"hidc": 48}).path,
        write("posted_heads", "yolo11n-seg", set={"hidc": 40}).path,
        write("Detect_Slim").path,
    ]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(added[0].parent), os.environ["PYTHONPATH"]])}
    command = [sys.executable, HERE / "look_at_heads.py", *files]
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr[-2000:]
    shared, masks, slim = json.loads(result.stdout.splitlines()[-1]).values()

    assert [each["task"] for each in (shared, masks, slim)] == ["detect", "segment", "detect"]
    assert shared["shapes"]["stems.2.conv.weight"] == [48, 256, 1, 1]
    assert masks["shapes"]["stems.0.conv.weight"] == [40, 64, 1, 1]
    assert masks["shapes"]["proto.cv1.conv.weight"] == [64, 64, 3, 3]  # the row's 256, scaled
    assert [each["output"] for each in (shared, masks, slim)] == [[1, 84, 84], [1, 116, 84], [1, 84, 84]]
    assert slim["inplace"] == [False] * 3
    assert "cv2.0.0.weight" in slim["buffers"]  # frozen, and the trainer would unfreeze a parameter
    assert "dfl.conv.weight" in slim["shapes"]
    for each in (shared, masks, slim):
        assert each["strides"] == [8, 16, 32]
        assert each["best_score"] < 0.02  # bias_init has run
        assert each["shapes_after_load"] == each["shapes"]
        x, y, width, height = each["box"]
        assert each["corners"] == pytest.approx(
            [x - width / 2, y - height / 2, x + width / 2, y + height / 2], abs=1e-3
        )


def test_a_choice_or_a_value_that_is_missing_is_asked_for(write):
    with pytest.raises(Refusal, match=r"several heads.*--head Detect_Gated"):
        write("derived_heads")
    with pytest.raises(Refusal, match="--set hidden=VALUE"):
        write("Detect_Four")
    with pytest.raises(Refusal, match="ends in Pose, and posted_heads replaces only Detect, Segment"):
        write("posted_heads", "yolo11n-pose")


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("Detect_HalfChanged", "would predict without its own layers"),
        pytest.param("SharedHead", "has no such branch", marks=pytest.mark.wide),
    ],
)
def test_a_head_that_yolo26_would_pass_over_is_refused_there(write, head, cause):
    with pytest.raises(Refusal, match=cause):
        write(head, "yolo26n")


@pytest.mark.wide
def test_a_head_gets_the_levels_and_the_channels_that_it_needs(write):
    with pytest.raises(Refusal, match="Use --levels P2-P5"):
        write("Detect_Four", set={"hidden": 8})
    assert "Detect_Four, [nc, {hidden: 8}]" in write("Detect_Four", set={"hidden": 8}, levels="P2-P5").path.read_text(
        "utf-8"
    )
    text = write("Detect_Equal").path.read_text("utf-8")
    assert "[19, 1, Conv, [256, 1, 1]]" in text and "[[16, 23, 24], 1, Detect_Equal, [nc]]" in text


def test_a_dry_run_runs_no_code_and_remove_restores_the_checkout(checkout):
    original, file = snapshot(checkout), own_file("posted_heads", Path())
    text = file.read_text("utf-8").replace("SharedHead", "Detect")
    file.write_text(text.replace("self.no = nc + 64", "raise SystemExit"), "utf-8")
    assert "must still confirm that it trains" in yoloinject("add", file, "--dry-run").stderr
    assert "Did you mean hidc" in refusal("add", file, "--set", "hid=8")
    yoloinject("add", file, "--no-verify", "--set", "hidc=8")
    assert "option_defaults = {'hidc': 8}" in Checkout(checkout).records["posted_heads"].body
    assert list(Checkout(checkout).injected_classes) == ["Detect_Own", "Segment_Shared"]
    injected = snapshot(checkout)
    yoloinject("sync", "--no-verify")
    assert snapshot(checkout) == injected
    yoloinject("remove", file)
    assert snapshot(checkout) == original


@pytest.mark.wide
def test_a_pasted_head_trains_resumes_and_exports(added, tmp_path):
    assert faults_in_life(added[0], tmp_path, [("yolo11n", "SharedHead")]) == {}


@pytest.mark.wide
def test_masks_and_the_one_to_one_branch_train_resume_and_export(added, tmp_path):
    cases = [("yolo11n-seg", "posted_heads"), ("yolo26n", "Detect_Gated"), ("yolo11n", "Detect_Slim")]
    assert faults_in_life(added[0], tmp_path, cases) == {}


@pytest.mark.wide
def test_a_subclass_for_the_older_release_works_once_its_detect_is_pasted_in(checkout):
    def source_of(text, name):
        return next(ast.unparse(node) for node in ast.parse(text).body if getattr(node, "name", "") == name)

    older = source_of((release("8.3.203") / "nn/modules/head.py").read_text("utf-8"), "Detect")
    own = source_of((HERE / "files" / "derived_heads.py.txt").read_text("utf-8"), "Detect_Older")
    imports = "import copy\nfrom ultralytics.utils.tal import dist2bbox, make_anchors"
    Path("mine.py").write_text("\n".join([imports, older, own]), "utf-8")
    yoloinject("add", "mine.py")
    assert list(Checkout(checkout).injected_classes) == ["Detect_Older"]


@pytest.mark.wide
def test_the_older_release_takes_what_was_written_for_it(tmp_path):
    package, said = add_both(tmp_path, "8.3.203")
    assert "written for ultralytics 8.4" in left_out(said, "Detect_Gated")
    cases = [("yolo11n", "SharedHead"), ("yolo11n-seg", "posted_heads"), ("yolo11n", "Detect_Older")]
    assert faults_in_life(package, tmp_path, cases) == {}


def test_a_folder_must_have_the_class_that_its_manifest_names(checkout):
    yoloinject("new", "mine", "--slot", "head")
    Path("mine/module.py").write_text("class Other: ...", "utf-8")
    assert "Detect_Mine" in refusal("add", "./mine", "--dry-run")


def test_a_head_given_as_a_module_is_sent_to_the_right_option(added, tmp_path):
    with pytest.raises(Refusal, match="--head Detect_Slim"):
        Project(added[0]).yaml(base="yolo11n", module="Detect_Slim", output=tmp_path / "yolo11n-a.yaml")


def test_a_folder_with_only_rows_is_given_by_its_path(added, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "manifest.toml").write_text('title = "Mine"\nsummary = "Mine."', "utf-8")
    rows = "{% for l in levels %}\nP{{ l }}: [N{{ l }}, 1, Conv, [{{ W }}, 3, 1]]\n{% endfor %}"
    (tmp_path / "mine" / "head.yaml.jinja").write_text(rows, "utf-8")
    variant = Project(added[0]).yaml(base="yolo11n", head=str(tmp_path / "mine"), output=tmp_path / "yolo11n-a.yaml")
    assert "[[23, 24, 25], 1, Detect, [nc]]" in variant.path.read_text("utf-8")


@pytest.mark.wide
def test_a_recipe_with_a_head_and_a_fusion_goes_through_the_other_commands(checkout, dataset, tmp_path):
    own_file("posted_heads", Path())
    yoloinject("new", "my_fusion", "--slot", "fusion")
    steps = ['module = "./my_fusion"\nreplace = "concat"', 'head = "posted_heads.py:SharedHead"\nset = { hidc = 48 }']
    steps = [f'[[step]]\nname = "Step{number}"\n{step}' for number, step in enumerate(steps)]
    Path("paper.toml").write_text("\n".join(['base = "yolo11n"', *steps]), "utf-8")
    model = "yolo11n-paper.yaml"
    yoloinject("apply", "paper.toml", "-o", model)
    assert not Project(checkout).apply("paper.toml", dry_run=True, output=model).injection.changes
    yoloinject("check", model, "--imgsz", "64", "--no-cost")
    torch.save({"model": DetectionModel("yolo11n.yaml", verbose=False), "train_args": {}}, "stock.pt")
    assert "new: stems, own_cv2, own_cv3" in yoloinject("weights", model, "--from", "stock.pt").output
    yoloinject("compare", "paper.toml", "--data", dataset, "epochs=1", "imgsz=64", "workers=0", "--seeds", "1")

    other = copy_checkout(tmp_path / "other")
    yoloinject("add", model, "posted_heads.py", "./my_fusion", "--target", other, "--no-verify")
    assert {"Detect_SharedHead", "MyFusion"} <= Checkout(other).injected_classes.keys()
