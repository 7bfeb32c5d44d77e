"""Own files under keys that the catalogue took later. The first release wrote `own_keys/`; never regenerate it."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from yoloinject import Project

FROZEN = Path(__file__).parent / "own_keys"
KEYS = ["ccfm", "dcnv2", "focal", "gsconv", "mhsa", "pick", "seam"]
SAVE = """import torch
from ultralytics.nn.modules import injected_dcnv2 as dcnv2, injected_mhsa as mhsa, injected_seam as seam
torch.manual_seed(0)
model = torch.nn.Sequential(dcnv2.DCNv2(3, 8), mhsa.C2f_MHSA(8, 8), seam.SEAM(8)).eval()
x = torch.rand(1, 3, 4, 4)
torch.save((model, x, model(x)), "own.pt")"""
LOAD = "import torch; model, x, y = torch.load('own.pt', weights_only=False); assert torch.equal(model(x), y)"


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    """The files as pip's upgrade of ultralytics leaves them, a checkpoint of their classes, and then `sync`."""
    package = copy_checkout(tmp_path_factory.mktemp("own"))
    for file in FROZEN.iterdir():
        (package / "nn/modules" / file.stem).write_text(file.read_text("utf-8"), "utf-8")
    subprocess.run([sys.executable, "-c", SAVE], cwd=package.parent, check=True)
    yoloinject("sync", "--target", package, "--no-verify")
    return package


@pytest.fixture(autouse=True)
def package(synced, monkeypatch):
    monkeypatch.chdir(synced.parent)
    return synced


def yaml(*words):
    return ("yaml", "--base", "yolo11n", "-o", "-", *words)


def test_sync_keeps_them_and_their_checkpoint_gives_the_same_output(package):
    assert {module.key: module.state for module in Project().status().modules} == dict.fromkeys(KEYS, "wired")
    assert all("self.mine" in (package / f"nn/modules/injected_{key}.py").read_text("utf-8") for key in KEYS)
    subprocess.run([sys.executable, "-c", LOAD], check=True)


@pytest.mark.parametrize(
    ("words", "key"),
    [
        (("add", "mhsa"), "mhsa"),
        (("add", "BoT3"), "mhsa"),
        (("add", "ccfm"), "ccfm"),
        (("add", "slim"), "gsconv"),
        (("add", "dyhead"), "pick"),
        (("add", "timm"), "pick"),
        (("remove", "BoTNet", "--force"), "mhsa"),
        (yaml("--module", "BoT3"), "mhsa"),
        (yaml("--module", "DCN"), "dcnv2"),
        (yaml("--neck", "slim"), "gsconv"),
        (yaml("--head", "seam"), "seam"),
    ],
    ids=str,
)
def test_what_means_the_catalogue_s_neither_replaces_nor_uses_the_user_s(package, words, key):
    before = snapshot(package / "nn")
    assert f"the key {key} is taken by a module from your own file, {key}.py" in refusal(*words)
    assert snapshot(package / "nn") == before


@pytest.mark.wide
def test_the_key_places_the_user_s_module_and_check_accepts_it():
    yoloinject("yaml", "--base", "yolo11n", "--module", "mhsa+dcnv2+seam+focal", "-o", "yolo11n-own.yaml")
    text = Path("yolo11n-own.yaml").read_text("utf-8")
    assert "Focus2" in text and '"source":"catalogue"' not in text.replace(" ", "")
    assert "ONNX" not in yoloinject("check", "yolo11n-own.yaml", "--imgsz", 64, "--no-cost").output


def test_show_says_that_it_describes_another_module():
    assert "mhsa is another module: your own mhsa.py" in yoloinject("show", "mhsa").stderr
    assert yoloinject("show", "se").stderr == ""


def test_the_focal_loss_can_be_added_beside_an_own_focal():
    assert Project().add("focal", dry_run=True).keys == ["loss"]


def test_remove_guards_the_last_copy_and_takes_only_that_key():
    assert "may be its last copy" in refusal("remove", "mhsa")
    assert Project().remove("seam", force=True, dry_run=True).keys == ["seam"]
