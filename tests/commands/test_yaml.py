import os
import shlex
from pathlib import Path

import pytest
import yaml

from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject
from yoloinject.interpreter import find_python


@pytest.fixture
def with_cot(checkout):
    yoloinject("add", "cot", "--no-verify")
    return checkout


def test_a_different_file_is_overwritten_only_by_force(with_cot):
    words = ("yaml", "--base", "yolo11n", "-o", "mine.yaml")
    assert "create" in yoloinject(*words).stderr
    first = Path("mine.yaml").read_bytes()
    assert "identical" in yoloinject(*words).stderr
    assert "--force" in refusal(*words, "--replace", "P4")
    assert Path("mine.yaml").read_bytes() == first
    yoloinject(*words, "--replace", "P4", "--force")
    assert Path("mine.yaml").read_bytes() != first


def test_a_dry_run_and_stdout_write_nothing(with_cot):
    diff = yoloinject("yaml", "--base", "yolo11n", "--dry-run").stdout
    assert "\n-  - [-1, 2, C3k2, [1024, True]]\n+  - [-1, 2, C3k2_CoT, [1024, True]]\n" in diff
    assert "C3k2_CoT" in yoloinject("yaml", "--base", "yolo11n", "-o", "-").stdout
    assert not list(Path().glob("*.yaml"))


def test_plain_yolo_is_printed_only_where_python_imports_the_checkout(with_cot, monkeypatch):
    printed = yoloinject("yaml", "--base", "yolo11n-seg", "--insert", "before:SPPF").stderr
    assert "\n  yoloinject run yolo train model=yolo11n-seg-cot-before-sppf.yaml data=coco8-seg.yaml" in printed
    assert "Your Python" not in printed and "rows have moved" in printed and "yoloinject weights" in printed

    monkeypatch.setenv("PYTHONPATH", str(with_cot.parent), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(find_python(None).parent), prepend=os.pathsep)
    assert "\n  yolo train model=yolo11n-cot.yaml" in yoloinject("yaml", "--base", "yolo11n").stderr


def test_refusals(with_cot):
    assert "Did you mean yolo11n" in refusal("yaml", "--base", "yolov11n")
    assert "yoloinject add sa" in refusal("yaml", "--base", "yolo11n", "--module", "sa")
    assert "NAME=VALUE" in refusal("yaml", "--base", "yolo11n", "--set", "reduction")
    assert "no folder" in refusal("yaml", "--base", "yolo11n", "-o", "nowhere/mine.yaml")
    yoloinject("add", "sa", "--no-verify")
    assert "--module: cot, sa" in refusal("yaml", "--base", "yolo11n")

    (with_cot / "cfg/models/v8/yolo11.yaml").touch()
    assert "ambiguous" in refusal("yaml", "--base", "yolo11n", "--module", "sa")

    tasks = with_cot / "nn/tasks.py"
    tasks.write_bytes(tasks.read_bytes().replace(b"            C2f_SA,\n", b"", 1))
    assert "yoloinject sync" in refusal("yaml", "--base", "yolov8n", "--module", "sa", "--replace", "P5")
    assert not list(Path().glob("*.yaml"))


@pytest.mark.parametrize(
    "words",
    [
        "--module pconv --replace backbone --module ema --insert after:C2PSA",
        "--replace backbone --module pconv --insert after:C2PSA --module ema",
    ],
)
def test_a_second_module_is_refused_with_commands_that_give_each_its_place(stocked, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    printed = refusal("yaml", "--target", stocked, "--base", "yolo11n", *words.split(), "--nc", "3", "-o", "all.yaml")
    assert not list(Path().iterdir())
    for line in printed.splitlines()[-2:]:
        yoloinject(*shlex.split(line)[1:])
    config = yaml.safe_load(Path("all.yaml").read_bytes())
    modules = [row[2] for row in config["backbone"]]
    assert config["nc"] == 3
    assert modules[2:10:2] == ["C3k2_Faster"] * 4 and modules[9:] == ["SPPF", "C2PSA", "EMA"]
    assert "more than once" in refusal("yaml", "--target", stocked, "--base", "yolo11n", "--base", "yolov8n")


def test_the_training_commands_are_fair_where_musgd_goes_by_a_row_number(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_checkout(tmp_path, "8.4.0")
    yoloinject("add", "se", "--no-verify")
    printed = yoloinject("yaml", "--base", "yolo11n", "--insert", "before:SPPF").stderr
    assert "train model=yolo11n-se-before-sppf.yaml data=coco8.yaml optimizer=SGD\n" in printed
    assert "train model=yolo11n.yaml data=coco8.yaml optimizer=SGD\n" in printed
    assert "optimizer" not in yoloinject("yaml", "--base", "yolo11n", "--replace", "P5").stderr


def test_the_commands_for_two_modules_keep_the_whole_parts(checkout):
    modules = ["--module", "se", "--replace", "P4", "--module", "sa", "--replace", "P5"]
    advice = refusal("yaml", "--base", "yolo11n", "--levels", "P2-P5", *modules, "--head", "lscd")
    assert "--base yolo11n --levels P2-P5 --head lscd --module se --replace P4 -o" in advice
    assert "--base yolo11n-step1.yaml --module sa --replace P5 -o" in advice
