import os
from pathlib import Path

import pytest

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
    assert "pip install -e" in printed and "rows have moved" in printed and "yoloinject weights" in printed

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
