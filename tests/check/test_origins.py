"""The user's own SE and the catalogue's have one name. `check` must never take one for the other."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.check.by_hand import small
from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from yoloinject.check.source import source_findings
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model

OWN_SE = """\
from torch import nn


class SE(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.fc = nn.Conv2d(channels, channels, 1)

    def forward(self, x):
        return x * self.fc(x.mean((2, 3), keepdim=True)).tanh()
"""
ADD = {"own": "se.py", "catalogue": "se"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a checkout with each SE, a yaml written in each, and a checkout with neither."""
    folder = tmp_path_factory.mktemp("origins")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("se.py").write_text(OWN_SE, encoding="utf-8")
        Path("yolo11n-small.yaml").write_text(small(), encoding="utf-8")
        copy_checkout(folder / "fresh")
        for name, word in ADD.items():
            target = ["--target", copy_checkout(folder / name)]
            yoloinject("add", word, "--no-verify", *target)
            yoloinject(
                "yaml", "--base", "yolo11n-small.yaml", "--insert", "after:5", "-o", f"yolo11n-{name}.yaml", *target
            )
    return folder


def findings(package, path):
    checkout = Checkout(package)
    graph = Graph(checkout, load_model(checkout, str(path)), Path(sys.executable))
    return list(source_findings(graph, None, None, graph.known_strides, {}))


@pytest.mark.parametrize("name", ADD)
def test_a_yaml_passes_where_it_was_written(folder, name):
    assert findings(folder / name / "ultralytics", folder / f"yolo11n-{name}.yaml") == []


@pytest.mark.parametrize(("name", "command"), [("own", "add yolo11n-own.yaml se.py"), ("catalogue", "add se")])
def test_the_advice_brings_the_right_module(folder, tmp_path, monkeypatch, name, command):
    package, yaml = copy_checkout(tmp_path), folder / f"yolo11n-{name}.yaml"
    monkeypatch.chdir(folder)
    [finding] = findings(package, yaml)
    assert finding.cure == f"Run `yoloinject {command}`, which the yaml was written for"
    yoloinject(*shlex.split(command), "--no-verify", "--target", package)
    assert findings(package, yaml) == []


@pytest.mark.parametrize(
    ("written", "checked", "cause"),
    [
        ("own", "catalogue", "from your se.py, but this one is from the catalogue"),
        ("catalogue", "own", "from the catalogue, but this one is from your se.py"),
    ],
)
def test_a_class_from_another_source_is_an_error(folder, written, checked, cause):
    [finding] = findings(folder / checked / "ultralytics", folder / f"yolo11n-{written}.yaml")
    assert (finding.kind, finding.row, finding.warning) == ("source", 6, False)
    assert cause in finding.cause


def test_a_pasted_class_is_not_the_catalogues(folder, tmp_path):
    package = copy_checkout(tmp_path)
    with (package / "nn/tasks.py").open("a", encoding="utf-8") as file:
        file.write(OWN_SE)
    [finding] = findings(package, folder / "yolo11n-catalogue.yaml")
    assert (finding.kind, finding.row) == ("source", 6)
    assert "tasks.py:" in finding.cause


def test_a_class_that_only_lacks_its_import_is_not_replaced(tmp_path):
    package = copy_checkout(tmp_path)
    (package / "nn/modules/mine.py").write_text(OWN_SE, encoding="utf-8")
    (tmp_path / "a.yaml").write_text(small("[-1, 1, SE, []]"), encoding="utf-8")
    [finding] = findings(package, tmp_path / "a.yaml")
    assert "nn/modules/mine.py defines this class" in finding.cause
    assert "yoloinject add" not in finding.cure


def test_a_header_of_the_first_release_leaves_both_open(folder, tmp_path):
    header = '# yolo11n with se, written by yoloinject.\n# base: "yolo11n"\n# policy: --insert after:5\n'
    (tmp_path / "a.yaml").write_text(header + small("[-1, 1, SE, []]"), encoding="utf-8")
    [finding] = findings(folder / "fresh/ultralytics", tmp_path / "a.yaml")
    assert "If the class is your own, run `yoloinject add FILE.py`, with `--key se`" in finding.cure
    assert "If not: `yoloinject add se` supplies SE" in finding.cure


def test_a_yaml_from_before_an_edit_of_the_file_gets_a_warning(folder, tmp_path):
    package = shutil.copytree(folder / "own" / "ultralytics", tmp_path / "ultralytics")
    injected = package / "nn/modules/injected_my_se.py"
    injected.write_text(injected.read_text("utf-8").replace("tanh", "sigmoid"), "utf-8")
    [finding] = findings(package, folder / "yolo11n-own.yaml")
    assert (finding.kind, finding.warning) == ("source", True)
    assert "your se.py has changed" in finding.cause and "write the yaml again" in finding.cure
