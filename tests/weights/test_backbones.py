"""`weights --backbone`, and the life of its checkpoint. Only the test that says so reaches the network."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file

from tests.support.cli import refusal, yoloinject
from tests.support.packaging import ONLINE_ENVIRONMENT
from tests.support.subjects import scramble
from yoloinject import Project
from yoloinject.probe_process import environment

RENAMED = "test_convnext"  # its feature model renames every tensor
PUBLISHED = "resnet18.a1_in1k"


def child(package, *words):
    command = [sys.executable, Path(__file__).with_name("timm_checkpoints.py"), *words]
    result = subprocess.run(command, env=environment(package), capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")


def timm_file(path, name, **options):
    save_file(scramble(timm.create_model(name, **options)).state_dict(), path)
    return path


@pytest.fixture(scope="module")
def folder(stocked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("骨干")
    Project(stocked).yaml(base="yolo11n", backbone=RENAMED, output=folder / "yolo11n-timm.yaml")
    timm_file(folder / "model.safetensors", RENAMED, num_classes=7)
    return folder


@pytest.fixture
def weights(stocked, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return ["weights", "--target", stocked]


@pytest.mark.wide
def test_a_file_and_a_checkpoint_both_arrive_and_the_model_trains_and_resumes(stocked, weights, dataset):
    child(stocked, "source", "yolo11n.yaml")
    result = yoloinject(*weights, "yolo11n-timm.yaml", "--backbone", "model.safetensors", "--from", "base.pt")
    row = result.stdout.splitlines()[2].split()
    assert row[:3] + row[4:] == ["0", "Timm", "timm", "0"]
    assert f"{row[3]} from model.safetensors, and" in result.stdout and "warning" not in result.stderr.lower()
    child(stocked, "train", "yolo11n-timm.pt", RENAMED, "model.safetensors", dataset)

    alone = yoloinject(*weights, "yolo11n-timm.yaml", "--from", "base.pt", "-o", "alone.pt")
    assert "starts untrained. Add --backbone" in alone.stderr


@pytest.mark.parametrize(
    ("depths", "cause"),
    [((1, 1, 1, 1), "it lacks"), ((1, 2, 5, 2), "tensors of a larger model")],
)
def test_the_file_of_another_model_is_refused_though_timm_takes_it(weights, tmp_path, depths, cause):
    file = timm_file(tmp_path / "other.safetensors", RENAMED, depths=depths)
    assert cause in refusal(*weights, "yolo11n-timm.yaml", "--backbone", file, "-o", "never.pt")
    assert not Path("never.pt").exists()


def test_bad_input_is_refused(weights):
    assert "no weights were named" in refusal(*weights, "yolo11n-timm.yaml")
    assert "has no backbone from timm" in refusal(*weights, "yolo11n", "--backbone")
    assert "there is no file gone.pth" in refusal(*weights, "yolo11n-timm.yaml", "--backbone", "gone.pth")
    torch.save({}, "mine.pt")
    same = ("--backbone", "mine.pt", "-o", "mine.pt", "--force")
    assert "never overwritten" in refusal(*weights, "yolo11n-timm.yaml", *same)


def test_a_download_that_fails_names_the_ways_out(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    message = refusal(*weights, "yolo11n-timm.yaml", "--backbone", "-o", "never.pt")
    assert "could not download" in message and "HF_ENDPOINT" in message


@pytest.mark.wide
def test_weights_from_the_hub_give_timms_own_features(stocked, weights):
    yoloinject("yaml", "--target", stocked, "--base", "yolo11n", "--backbone", PUBLISHED, "-o", "yolo11n-hub.yaml")
    command = [sys.executable, "-m", "yoloinject", *map(os.fspath, weights), "yolo11n-hub.yaml", "--backbone"]
    result = subprocess.run(command, env=ONLINE_ENVIRONMENT, capture_output=True, encoding="utf-8")
    if "could not download" in result.stderr:
        pytest.skip(f"the Hugging Face hub cannot be reached for timm/{PUBLISHED}")
    assert result.returncode == 0, result.stderr
    child(stocked, "features", "yolo11n-hub.pt", PUBLISHED)  # from timm's cache


@pytest.mark.wide
def test_layers_and_check_follow_each_map(stocked, weights):
    rows = [line.split() for line in yoloinject("layers", "yolo11n-timm.yaml", "--target", stocked).stdout.splitlines()]
    assert rows[2][:9] == ["0", "image", "Timm", "8,", "16,", "32", "32,", "48,", "64"]
    assert rows[4] == ["2", "0", "Pick", "P4", "16", "48", "0", "P4"]
    report = Project(stocked).check("yolo11n-timm.yaml", onnx=True, imgsz=64, cost=False).models[0].report
    assert report.findings == [] and {"training step", "fuse", "reload", "onnx"} <= set(report.passed)

    text = Path("yolo11n-timm.yaml").read_text(encoding="utf-8")
    Path("yolo11n-unpicked.yaml").write_text(text.replace("[[-1, 2], 1, Concat", "[[-1, 0], 1, Concat"), "utf-8")
    printed = yoloinject("check", "yolo11n-unpicked.yaml", "--no-cost", "--target", stocked, code=1).output
    assert "which gives a list of maps" in printed
