"""`--backbone` with a user's own file, and the life of such a model."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.networks.tiny import tiny_m, tiny_s
from tests.support.subjects import scramble
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.graph import Graph
from yoloinject.probe_process import environment
from yoloinject.variants.own_backbones import find_backbone

NETWORKS = Path(__file__).parents[1] / "support" / "networks"
VARIANT = "yolo11n-mine.yaml"


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    folder = tmp_path_factory.mktemp("骨干")
    package = copy_checkout(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("tiny.py", "odd.py"):
            shutil.copy(NETWORKS / name, folder)
        assert "tiny_s gives maps with 8, 16, 24, 32 channels" in yoloinject("add", "./tiny.py").stderr
        yoloinject("add", "./odd.py", "--no-verify")
        yoloinject("yaml", "--base", "yolo11n", "--backbone", "tiny_m", "--set", "gain=2", "-o", VARIANT)
    return package


@pytest.fixture
def package(added, monkeypatch):
    monkeypatch.chdir(added.parent)
    return added


def child(package, *words):
    command = [sys.executable, Path(__file__).with_name("with_own_backbone.py"), *words]
    result = subprocess.run(command, env=environment(package), capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")


def backbone_rows(file):
    return yaml.safe_load(Path(file).read_bytes())["backbone"]


def written(backbone, *options):
    said = yoloinject("yaml", "--base", "yolo11n", "--backbone", backbone, *options, "--force", "-o", "yolo11n-x.yaml")
    return backbone_rows("yolo11n-x.yaml")[0][3][1], said.stderr


def test_the_row_has_what_was_measured(package):
    rows = backbone_rows(VARIANT)
    assert [row[2] for row in rows] == ["TinyNet", "Pick", "Pick", "Pick", "SPPF", "C2PSA"]
    measured = {"strides": [8, 16, 32], "maps": [2, 3, 4], "unused": ["head"]}
    assert rows[0][3] == [[20, 28, 40], {"name": "tiny_m", "legacy": False, "options": {"gain": 2}, **measured}]


def test_a_state_dict_arrives_and_the_model_trains_and_exports(package, dataset):
    state = {f"module.{name}": each for name, each in scramble(tiny_m()).state_dict().items()}
    torch.save({"epoch": 3, "state_dict": state}, "tiny.pth")
    result = yoloinject("weights", VARIANT, "--backbone", "tiny.pth")
    assert "30 of " in result.stdout and "warning" not in result.stderr.lower()  # five stages of six tensors
    child(package, "life", "yolo11n-mine.pt", dataset)


def test_weights_says_what_was_not_filled(package):
    state = {name: each for name, each in tiny_m().state_dict().items() if not name.startswith("stages.4.")}
    torch.save({**state, "stages.5.conv.weight": torch.ones(1, 1)}, "part.pth")
    said = yoloinject("weights", VARIANT, "--backbone", "part.pth", "-o", "part.pt").stderr
    assert "6 of the backbone's 30 tensors. These start untrained: body.stages.4" in said
    assert "no layer for 1 tensors in part.pth, such as stages.5.conv.weight" in said
    assert "no weights to download" in refusal("weights", VARIANT, "--backbone")


@pytest.mark.wide
def test_weights_of_another_size_are_refused(package):
    torch.save(tiny_s(pretrained=False).state_dict(), "small.pth")
    assert "no weight has the name and the shape" in refusal(
        "weights", VARIANT, "--backbone", "small.pth", "-o", "a.pt"
    )


def test_odd_backbones_compute_what_they_do_by_themselves(package):
    child(package, "odd_ones")


@pytest.mark.parametrize(
    ("model", "key"),
    [
        ("Float32", "autocast"),
        pytest.param("Pooled", "needs_two", marks=pytest.mark.wide),
        pytest.param("Square", "square", marks=pytest.mark.wide),
        pytest.param("LastInADict", "channels_last", marks=pytest.mark.wide),
    ],
)
def test_what_a_model_needs_is_found_by_running_it(package, model, key):
    assert set(written(model)[0]) == {"name", "strides", "legacy", "maps", key}


@pytest.mark.wide
def test_frozen_parameters_are_named_and_are_not_idle(package):
    row, said = written("Frozen")
    assert "trainer unfreezes" in said and "has_idle" not in row


@pytest.mark.wide
def test_a_limit_on_small_images_is_stated(package):
    assert "fails on small images" in written("NotSmall")[1]


@pytest.mark.wide
def test_stages_that_nothing_reads_are_noted(package):
    row, said = written("tiny", "--levels", "P2-P4", "--trim-backbone")
    assert (row["name"], row["maps"], row["has_idle"]) == ("tiny_s", [1, 2, 3], True)
    assert f"{24 * 32 * 9 + 2 * 32:,} of its parameters got no gradient" in said


@pytest.mark.wide
def test_the_advice_for_a_missing_stride_works(package):
    assert "Use --base yolov3-tiny." in refusal("yaml", "--base", "yolo11n", "--backbone", "Coarse")
    yoloinject("yaml", "--base", "yolov3-tiny", "--backbone", "Coarse", "-o", "coarse.yaml")
    assert backbone_rows("coarse.yaml")[0][3][0] == [16, 8]


def test_without_a_trial_run_nothing_is_measured_or_written(package, monkeypatch):
    monkeypatch.delattr(Graph, "ask")
    words = ("yaml", "--base", "yolo11n", "--backbone", "tiny")
    assert "only a trial run can measure tiny_s" in yoloinject(*words, "--dry-run").stderr
    assert "Leave out --no-verify" in refusal(*words, "--no-verify")
    # A variant's own measurement still holds for one more step.
    yoloinject("yaml", "--base", VARIANT, "--neck", "ccfm", "--no-verify", "-o", "yolo11n-next.yaml")
    assert backbone_rows("yolo11n-next.yaml") == backbone_rows(VARIANT)


@pytest.mark.wide
def test_a_lost_shortcut_is_named(package):
    said = yoloinject("yaml", "--base", "yolo26n", "--backbone", "tiny").stderr
    assert "SPPF loses its shortcut: it now gets 32 channels and gives 256" in said


def test_bad_names_and_options_are_refused(package):
    def refused(*words):
        return refusal("yaml", "--base", "yolo11n", "--backbone", *words)

    assert "Did you mean gain" in refused("tiny", "--set", "gian=2")  # **kwargs would take it, and ignore it
    assert "weights MODEL --backbone FILE" in refused("tiny", "--set", "pretrained=true")
    assert "tiny.py has no backbone 'tiny_xl'" in refused("tiny:tiny_xl")
    assert "add timm" in refused("resnet18")


@pytest.mark.parametrize(
    ("word", "kept", "model"),
    [
        ("tiny", "tiny", "tiny_s"),
        ("./tiny.py", "tiny", "tiny_s"),
        ("Tiny-M", "tiny:tiny_m", "tiny_m"),
        ("./tiny.py:tiny_m", "tiny:tiny_m", "tiny_m"),
        ("timm:tiny_m", "timm:tiny_m", None),
    ],
)
def test_names_of_a_backbone(package, word, kept, model):
    found = find_backbone(Checkout(package), word)
    assert (found.word, getattr(found, "model", None)) == (kept, model)


def test_a_recipe_adds_the_file_and_remove_takes_it_out_to_the_byte(added, checkout):
    before = snapshot(checkout)
    Path("paper").mkdir()
    shutil.copy(NETWORKS / "tiny.py", "paper")
    recipe = 'base = "yolo11n"\n[[step]]\nbackbone = "./tiny.py:tiny_m"\nset = { gain = 2 }\n'
    Path("paper/mine.toml").write_text(recipe, encoding="utf-8")
    yoloinject("apply", "paper/mine.toml", "-o", VARIANT)
    assert backbone_rows(VARIANT) == backbone_rows(added.parent / VARIANT)
    injected = snapshot(checkout)
    yoloinject("sync", "--no-verify")
    assert snapshot(checkout) == injected
    yoloinject("remove", "tiny", "pick", "--force")
    assert snapshot(checkout) == before


@pytest.mark.wide
def test_another_checkout_gets_it_from_the_model_and_the_file_and_check_passes(added, checkout):
    yoloinject("add", added.parent / VARIANT, added.parent / "tiny.py")
    yoloinject("check", added.parent / VARIANT)


def test_an_injected_copy_is_not_wrapped_again(added, checkout):
    yoloinject("add", added / "nn" / "modules" / "injected_tiny.py", "--key", "tiny", "--no-verify")
    ours, theirs = (Checkout(each).records["tiny"] for each in (checkout, added))
    assert (ours.body, ours.classes[0].models) == (theirs.body, theirs.classes[0].models)
