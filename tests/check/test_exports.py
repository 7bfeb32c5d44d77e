"""Exports through ultralytics' own exporter, run in the real runtimes."""

import pytest

from tests.check.by_hand import edited_checkout, examine, small, with_head
from tests.support.checkouts import snapshot
from yoloinject.checkout.checkout import Checkout


def with_row(name):
    return small(f"[-1, 1, {name}, []]")


def found(report):
    return [(each.kind, each.row) for each in report.errors]


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    return Checkout(edited_checkout(tmp_path_factory.mktemp("edited")))


@pytest.fixture(scope="module")
def in_onnx(edited):
    early = small().replace("# 1-P2/4", "\n  - [-1, 1, SlightlyOff, []]").replace("[[6]", "[[7]")
    yamls = {name: with_row(name) for name in ("Adaptive", "Frozen", "Threshold")}
    return examine(edited, yamls | {"early": early, "scores": with_head("DetectOffInScores")}, onnx=True, imgsz=64)


@pytest.fixture(scope="module")
def in_ncnn(edited):
    return examine(
        edited, {name: with_row(name) for name in ("FoldsIntoBatch", "Threshold", "Gate")}, ncnn=True, imgsz=64
    )


@pytest.mark.wide
def test_sound_models_pass(in_onnx, in_ncnn):
    assert (in_onnx["Threshold"].findings, in_onnx["Threshold"].passed[-1]) == ([], "onnx")
    assert (in_ncnn["Gate"].findings, in_ncnn["Gate"].passed[-1]) == ([], "ncnn")


def test_a_size_that_does_not_suit_p6_is_no_fault_of_the_model(edited):
    [report] = examine(edited, {"": small("[-1, 1, Conv, [64, 3, 2]]")}, torchscript=True, imgsz=96).values()
    assert report.findings == []
    assert "a multiple of 64" in report.unchecked["torchscript"]


def test_a_row_that_does_not_export(in_onnx):
    assert found(in_onnx["Adaptive"]) == [("onnx export", 5)]
    assert "adaptive_avg_pool2d" in in_onnx["Adaptive"].errors[0].cause


def test_a_value_frozen_by_tracing(in_onnx):
    assert found(in_onnx["Frozen"]) == [("onnx values", 5)]


def test_half_a_percent_in_an_early_row_is_found_in_that_row(in_onnx):
    assert found(in_onnx["early"]) == [("onnx values", 2)]


def test_the_boxes_do_not_hide_wrong_scores(in_onnx):
    assert found(in_onnx["scores"]) == [("onnx values", 7)]


def test_groups_folded_into_the_batch_axis(in_ncnn):
    [finding] = in_ncnn["FoldsIntoBatch"].findings
    assert (finding.kind, finding.row) == ("ncnn values", 5)
    assert "leave axis 0 alone" in finding.cure


def test_a_model_that_exports_but_does_not_load(in_ncnn):
    assert found(in_ncnn["Threshold"]) == [("ncnn export", 5)]
    assert "the result does not run: layer torch.gt not exists" in in_ncnn["Threshold"].errors[0].cause


def test_a_crash_spares_the_other_findings_and_nothing_is_left_behind(edited, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(tmp_path))
    before = snapshot(edited.package)
    yaml = with_row("KillsTheConverter").replace("Conv, [64, 1, 1]", "Unused, []")
    [report] = examine(edited, {"": yaml}, onnx=True, openvino=True, torchscript=True, imgsz=64).values()
    assert set(found(report)) == {("no gradient", 6), ("onnx export", None)}
    assert report.passed[-3:] == ["reload", "openvino", "torchscript"]
    assert (snapshot(tmp_path), snapshot(edited.package)) == ({}, before)
