"""What a user does with a model that has a new neck. `benchmarks/necks.py` does it all for every neck."""

import pytest

from tests.support.resuming import resumed_epochs
from yoloinject import Project


@pytest.fixture(scope="module")
def yamls(stocked, tmp_path_factory):
    """The necks with new kinds of row."""
    folder, project = tmp_path_factory.mktemp("necks"), Project(stocked)
    necks = ("asf", "hsfpn", "afpn")
    return {
        neck: project.yaml(base="yolo11n", neck=neck, output=folder / f"yolo11n-{neck}.yaml").path for neck in necks
    }


@pytest.mark.wide
def test_check_finds_nothing(stocked, yamls):
    result = Project(stocked).check(yamls["hsfpn"], yamls["afpn"], cost=False, imgsz=64)
    assert result.findings == []


@pytest.mark.wide
def test_fusing_and_onnx_give_the_same_output(stocked, yamls):
    result = Project(stocked).check(yamls["asf"], onnx=True, cost=False, imgsz=64)
    assert result.findings == []
    assert {"onnx", "fuse"} <= {word.lower() for each in result.models[0].report.passed for word in each.split()}


def test_it_trains_and_resumes(stocked, yamls, dataset, tmp_path):
    assert resumed_epochs(stocked, [yamls["asf"]], dataset, tmp_path) == [[1, True]]


def test_layers_gives_the_new_rows_their_levels_channels_and_places(stocked, yamls):
    rows = Project(stocked).layers(yamls["asf"]).rows
    assert [(rows[i].module, rows[i].stage, rows[i].width, rows[i].place) for i in (13, 14, 17, 28, 29)] == [
        ("ZoomCat", "P4", 3 * 128, "concat"),
        ("C3k2", "P4", 128, "neck:P4"),
        ("ZoomCat", "P3", 64 + 128 + 64, "concat"),
        ("ScalSeq", "P3", 64, ""),
        ("CPAM", "P3", 64, ""),
    ]
