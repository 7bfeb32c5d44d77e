"""A new kind of part needs only its own file to work in `yaml`."""

import sys
from pathlib import Path

import pytest

from tests.support.cli import yoloinject
from tests.support.variants import PYTHON, changed, variant
from yoloinject import slots
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph

KINDS = {
    "pool": """
    branch = Branch("halves its map", ("c2 = ch[f]", "args = [c2, *args]"))
    size_factor = 0.5
    leading = 0

    def replacing(self, part, row):
        return Call(part.name, part.options()) if row.module == "nn.MaxPool2d" else None
""",
    "two_sizes": """
    branch = Branch("gives its map in two sizes", ("c2 = ch[f]", "args = []"))

    def outputs(self, row, inputs):
        return [inputs[0][0], inputs[0][0].smaller(2, inputs[0][0].width)]
""",
    "one_of": """
    branch = Branch("picks one map", ("c2 = ch[f]",))

    def outputs(self, row, inputs):
        return [inputs[0][row.arguments[0]]]
""",
}
SLOT_FILE = """\
from yoloinject.edits.branches import Branch
from yoloinject.slots._base import Slot
from yoloinject.slots._rows import Call

class Kind(Slot):
    meaning = "made up"
{body}
    def trials(self, row):
        return []

SLOT = Kind()
"""
MODULE = """\
from torch import nn

class Blur(nn.AvgPool2d):
    def __init__(self, c, k=3):
        super().__init__(k, 2, k // 2)

class Both(nn.Module):
    def forward(self, x):
        return [x, nn.functional.avg_pool2d(x, 2)]

class Take(nn.Module):
    def __init__(self, index):
        super().__init__()
        self.index = index

    def forward(self, x):
        return x[self.index]
"""
MANIFEST = """\
title = "Made up"
summary = "Three new kinds."
classes = [{name = "Blur", slot = "pool"}, {name = "Both", slot = "two_sizes"}, {name = "Take", slot = "one_of"}]
options.k.help = "the kernel"
"""
BASE = """\
nc: 1
backbone:
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, nn.MaxPool2d, [2, 2]]
  - [-1, 1, Both, []]
  - [-1, 1, Take, [1]]
head:
  - [[3], 1, Detect, [nc]]
"""


@pytest.fixture
def new_kinds(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("slots")
    for name, body in KINDS.items():
        (folder / f"{name}.py").write_text(SLOT_FILE.format(body=body))
    monkeypatch.setattr(slots, "__path__", [*slots.__path__, str(folder)])
    monkeypatch.setattr(slots, "SLOT_NAMES", [*slots.SLOT_NAMES, *KINDS])
    yield
    for name in KINDS:
        sys.modules.pop(f"yoloinject.slots.{name}", None)


def test_new_kinds_fit_rows_and_state_their_outputs(new_kinds, checkout):
    Path("parts").mkdir()
    Path("parts/module.py").write_text(MODULE)
    Path("parts/manifest.toml").write_text(MANIFEST)
    Path("base.yaml").write_text(BASE)
    yoloinject("add", "./parts", "cot", "--no-verify")
    opened = Checkout(checkout)

    made = variant(opened, "base.yaml", "parts+cot", replace="1", insert="after:3", k=5)
    assert changed(made) == {1: [-1, 1, "Blur", [5]], 4: [-1, 1, "CoTBN", [16]]}
    graph = Graph(opened, made.model, PYTHON)
    assert [[each.stride for each in maps] for maps in graph.outputs[:5]] == [[2], [4], [4, 8], [8], [8]]
    assert [row["stride"] for row in graph.measured[:5]] == [2, 4, None, 8, 8]
    with pytest.raises(Refusal, match="gives no single feature map"):
        variant(opened, "base.yaml", "cot", insert="after:Both")
