"""Real releases: the first of each shape that matters to an injector, and the newest."""

import subprocess
import sys

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject
from tests.support.releases import try_release
from tests.support.wide import wide

RELEASES = [
    "8.0.0",
    "8.0.55",
    "8.0.136",
    "8.1.34",
    "8.2.38",
    "8.3.0",
    wide("8.3.17"),
    wide("8.3.65"),
    "8.4.0",
    "newest",
]


@pytest.mark.parametrize("version", RELEASES)
def test_variants_differ_from_stock_only_as_asked(version, tmp_path):
    try_release(version, tmp_path, verify=version == "8.0.0")


@pytest.mark.parametrize("version", ["8.1.34", "8.3.0"])
def test_the_release_s_own_loader_opens_the_file_at_its_scale(version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_checkout(tmp_path, version)
    yoloinject("add", "cot", "--no-verify")
    printed = yoloinject("yaml", "--base", "yolov8m", "--replace", "P5").stderr
    assert "model=yolov8m-cot-p5.yaml" in printed
    assert (tmp_path / ("yolov8-cot-p5.yaml" if version == "8.1.34" else "yolov8m-cot-p5.yaml")).is_file()
    script = "from ultralytics.nn.tasks import yaml_model_load as load; d = load('yolov8m-cot-p5.yaml')"
    script += "; print(d['scale'], d['backbone'][8][2])"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.split()[-2:] == ["m", "C2f_CoT"]


def test_a_release_without_models_asks_for_a_path(tmp_path):
    package = copy_checkout(tmp_path, "8.0.179")
    yoloinject("add", "cot", "--target", package, "--no-verify")
    assert "--base PATH" in refusal("yaml", "--base", "yolov8n", "--target", package)


def test_a_trainer_that_finds_the_head_by_its_number_is_pointed_out(tmp_path):
    package = copy_checkout(tmp_path, "8.4.0")
    yoloinject("add", "se", "--target", package, "--no-verify")
    words = ("yaml", "--base", "yolo26n", "-o", "-", "--target", package)
    assert "MuSGD" in yoloinject(*words, "--insert", "before:SPPF").stderr
    assert "MuSGD" not in yoloinject(*words, "--replace", "P5").stderr


def test_sync_after_an_upgrade_wires_again_and_adds_the_new_hosts(tmp_path):
    old, new = copy_checkout(tmp_path / "old", "8.2.38"), copy_checkout(tmp_path / "new", "8.3.0")
    yoloinject("add", "cot", "--target", old, "--no-verify")
    injected = (old / "nn/modules/injected_cot.py").read_bytes()
    assert b"C3k2_CoT" not in injected
    (new / "nn/modules/injected_cot.py").write_bytes(injected)  # pip leaves the files that it does not know

    assert "unwired" in yoloinject("status", "--target", new, code=1).stdout
    yoloinject("sync", "--target", new, "--no-verify")
    assert "C3k2_CoT" in yoloinject("status", "--target", new).stdout
    assert "if m in {C3k2, C3k2_CoT} and scale" in (new / "nn/tasks.py").read_text(encoding="utf-8")


def test_the_first_release_is_given_its_task_and_mode_as_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_checkout(tmp_path, "8.0.0")
    yoloinject("add", "cot", "--no-verify")
    assert "yolo task=segment mode=train model=" in yoloinject("yaml", "--base", "yolov8n-seg").stderr
