"""The parser passes a layer `[channels, *arguments[1:]]`, whatever its row's first argument is."""

from pathlib import Path

import pytest

from tests.support.cli import refusal
from tests.support.variants import PYTHON
from yoloinject.check.arguments import argument_findings
from yoloinject.checkout.checkout import Checkout
from yoloinject.handover.stored_yaml import stored_model
from yoloinject.model.graph import Graph


@pytest.fixture(scope="module")
def opened(stocked):
    return Checkout(stocked)


@pytest.mark.parametrize(
    ("channels", "arguments", "right"),
    [
        (256, [4], "[None, 4]"),
        (256, [16], "[None, 16]"),
        (256, [0.5], "[None, 0.5]"),
        (256, [], None),
        (256, ["None", 4], None),
        (256, [1024], None),  # those of another row
        (64, [16], None),  # the real ones at scale n
        (12, [12], None),
        (256, [0, 4], None),
    ],
)
def test_check_gives_the_row_to_write(opened, channels, arguments, right):
    rows = [[-1, 1, "Conv", [channels, 3, 2]], [-1, 1, "SE", arguments]]
    config = {"nc": 2, "backbone": rows, "head": [[[1], 1, "Detect", ["nc"]]]}
    graph = Graph(opened, stored_model("tiny", Path("tiny.yaml"), config), PYTHON)
    assert [each.cure for each in argument_findings(graph, {})] == ([f"Write [-1, 1, SE, {right}]"] if right else [])


@pytest.mark.parametrize(("part", "source"), [("neck", "B"), ("head", "N")])
def test_a_users_template_is_refused(stocked, tmp_path, part, source):
    (folder := tmp_path / "mine").mkdir()
    (folder / "manifest.toml").write_text('title = "Mine"\nsummary = "Mine."\nneeds = ["se"]\n')
    rows = (f"P{level}: [{source}{level}, 1, SE, [4]]\n" for level in (3, 4, 5))
    (folder / f"{part}.yaml.jinja").write_text("".join(rows))
    said = refusal("yaml", "--base", "yolo11n", f"--{part}", folder, "--target", stocked, "--dry-run")
    assert "4 is ignored" in said and "Write `SE, [None, 4]`" in said
