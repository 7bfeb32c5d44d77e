import json
import os
import re
import venv
from pathlib import Path

import pytest
import torch

from tests.check.by_hand import small
from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal, yoloinject


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def test_a_generated_variant_passes_and_is_priced_beside_its_base(checkout):
    write("yolo11-small.yaml", small("[-1, 1, C2f, [64]]"))
    yoloinject("add", "se", "--no-verify")
    yoloinject("yaml", "--base", "yolo11n-small.yaml", "--insert", "after:5", "--nc", 7, "-o", "yolo11n-se.yaml")
    result = yoloinject("check", "yolo11n-se.yaml", "--imgsz", 64)
    assert "yolo11n-se.yaml at scale n" in result.stdout
    assert "No errors." in result.stdout
    own = re.search(r"6 +SE +32×2×2 +(\d+)", result.stdout)
    totals = re.search(r"^parameters +([\d,]+) +([\d,]+)", result.stdout, re.MULTILINE)
    ours, base = (int(figure.replace(",", "")) for figure in totals.groups())
    assert ours - base == int(own[1]) > 0
    assert "plain `yolo` does not import this checkout" in result.stderr
    assert ("several GPUs" in result.stderr) == (torch.cuda.device_count() > 1)


def test_a_checkout_that_cannot_be_imported_still_gets_the_static_findings(checkout):
    with (checkout / "nn/modules/block.py").open("a", encoding="utf-8") as file:
        file.write("\nimport a_library_left_behind\n")
    write("yolo11n-a.yaml", small("[-1, 1, C2f_CoT, [64]]"))
    write("b.yaml", small("[-1，1, C2f, [64]]"))
    result = yoloinject("check", "yolo11n-a.yaml", "b.yaml", code=1)
    assert "yolo11n-a.yaml:11: error: row 5 (C2f_CoT)" in result.stdout
    assert "`yoloinject add cot`" in result.stdout
    assert "No module named 'a_library_left_behind'" in result.stdout
    assert "b.yaml:11: error: full-width punctuation" in result.stdout
    assert "Not checked: building" in result.stdout
    assert not re.search("Passed|No errors|GFLOPs", result.stdout)


def test_a_syntax_error_in_the_checkout_is_a_finding(checkout):
    with (checkout / "nn/tasks.py").open("a", encoding="utf-8") as file:
        file.write("\nclass Half(\n")
    write("a.yaml", small("[9, 1, C2f, [64]]"))
    [report] = json.loads(yoloinject("check", "a.yaml", "--json", code=1).stdout)
    assert [finding["kind"] for finding in report["findings"]] == ["checkout", "index"]
    assert (report["ok"], report["passed"], report["cost"]) == (False, [], None)


def test_a_path_under_backbone_is_malformed(checkout):
    write("a.yaml", "nc: 2\nbackbone: models/resnet.yaml\nhead: []\n")
    assert "a.yaml:2: error: `backbone` is not a list of rows" in yoloinject("check", "a.yaml", code=1).stdout


def test_the_folder_around_a_clone_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_checkout(tmp_path / "ultralytics")
    # A package that is installed as a plain folder wins over it, so there is nothing to say.
    assert "for the package" not in yoloinject("check", write("a.yaml", "[]"), code=1).stderr
    venv.create(tmp_path / "bare")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "bare"))
    assert f"takes {tmp_path.resolve() / 'ultralytics'} for the package" in yoloinject("check", "a.yaml", code=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["best.pt"], "builds the yaml stored inside it"),
        (["yolo11n", "--imgsz", "100"], "Try 96"),
        (["yolo11n", "--imgsz", "4096"], "from 32 to 2048"),
        (["huge.yaml"], "over the limit"),
        (["yolo11nn"], "Did you mean yolo11n"),
    ],
)
def test_refusals(stocked, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    write("huge.yaml", small() + "#" * 300_000)
    assert message in refusal("check", *words, "--target", stocked)


def test_missing_packages_are_named_with_their_install_command(stocked, tmp_path):
    venv.create(tmp_path)
    python = tmp_path / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    message = refusal(
        "check", "yolo11n", "--ncnn", "--openvino", "--torchscript", "--python", python, "--target", stocked
    )
    assert f"{python} -m pip install ncnn pnnx==20260526 openvino" in message  # ultralytics pins that pnnx


@pytest.fixture(scope="module")
def reports(stocked, tmp_path_factory):
    empty = write(tmp_path_factory.mktemp("cra") / "yolo11n-cra.yaml", small("[-1, 1, C3k2_CRA, [64, False]]"))
    result = yoloinject(
        "check", "yolov8n-world", "yolo26n-pose", empty, "--no-cost", "--json", "--target", stocked, code=1
    )
    return json.loads(result.stdout)


@pytest.mark.wide
def test_stock_models_raise_no_alarm(reports):
    """These have an unread row, and tensors that only the loss reaches. benchmarks/check_stock.py tries them all."""
    assert [(report["ok"], report["findings"], report["unchecked"]) for report in reports[:2]] == [(True, [], {})] * 2


@pytest.mark.wide
def test_an_injected_variant_without_its_module(reports):
    [finding] = reports[2]["findings"]
    assert (finding["kind"], finding["row"]) == ("unchanged", 5)
    assert "C3k" in finding["cure"]


def test_an_old_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_checkout(tmp_path, "8.0.136")
    write("yolov8-a.yaml", small("[-1, 1, C2f, [64]]"))
    write("yolov8-b.yaml", small("[-1, 1, C3k2, [64]]"))
    sound, too_new = json.loads(yoloinject("check", "yolov8n-a", "yolov8n-b", "--no-cost", "--json", code=1).stdout)
    assert (sound["findings"], sound["unchecked"]) == ([], {})
    assert "came with YOLO11, and ultralytics 8.0.136 does not have it" in too_new["findings"][0]["cause"]
