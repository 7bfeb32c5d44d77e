"""Shapes that cannot be handled safely are refused, with file and line, and nothing is written."""

import re

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike, parser, treatment

# Each with the text of the line that the refusal must point to.
UNSAFE = {
    "no anchor": (parser("{Conv, C2f, C3k2}"), "def parse_model"),
    "a width set that cannot be followed": (parser("registry()"), "def parse_model"),
    "a repeat set that cannot be followed": (parser(repeat="m in repeated()"), "repeated()"),
    "an earlier test that cannot be followed": (parser(first="if m in special():\n    c2 = 1"), "special()"),
    "a parent known only to a later branch": (
        parser("{Conv, GhostConv, Bottleneck, C3k2}", "m is C3k2", later="elif m in {C2f}:\n    c2 = 1"),
        "elif m in {C2f}",
    ),
    "a parent that may be in an unreadable registry": (
        parser("{Conv, GhostConv, Bottleneck, C3k2}", "m is C3k2", later="elif m in registry():\n    c2 = 1"),
        "registry()",
    ),
    "a conditional member": (
        parser(rule="m in FAMILY", top="FAMILY = ()\nif Conv:\n    FAMILY = (C3k2,)"),
        "m in FAMILY",
    ),
    "a subtraction": (parser(repeat="m in {C2f, C3k2, Conv} - {Conv}"), "- {Conv}"),
    "a reversed test": (parser(rule="C3k2 is m"), "C3k2 is m"),
    "a table": (parser(inner="n = {C3k2: 2}.get(m, n)"), "{C3k2: 2}"),
    "a table at module level": (parser(top="EXTRA = {C3k2: 2}", inner="n = EXTRA.get(m, n)"), "EXTRA.get"),
    "a helper": (parser(rule="is_csp(m)", top="def is_csp(kind):\n    return kind is C3k2"), "if is_csp(m)"),
    "a match": (parser(inner="match m:\n    case block.C3k2:\n        n = 2"), "match m"),
    "the parent's name": (parser(rule="m.__name__ == 'C3k2'"), "__name__"),
    "a subclass test that a twin would miss": (parser(inner="if issubclass(m, Bottleneck):\n    n = 2"), "issubclass"),
    "an earlier branch that catches the name": (
        parser(first="if 'Attention' in m.__name__:\n    c2 = 1"),
        "'Attention'",
    ),
    "a full-width comma": (parser("{Conv，GhostConv}"), "Conv，"),
}


@pytest.mark.parametrize("shape", UNSAFE)
def test_an_unsafe_shape_is_refused_at_its_line(shape, tmp_path):
    tasks, culprit = UNSAFE[shape]
    package = lookalike(tmp_path, tasks)
    original = snapshot(package)
    message = refusal("add", "cot", "sa", "--target", package)
    assert culprit in tasks.splitlines()[int(re.search(r"tasks\.py:(\d+)", message)[1]) - 1]
    assert snapshot(package) == original


@pytest.mark.parametrize(
    "lookup",
    [
        "m = globals()[m] if m in globals() else lookup(m)",
        "if m in registry():\n            m = registry()[m]\n        else:\n            m = globals()[m]",
        "m = {'C3k2': C3k2}.get(m) or globals()[m]",
    ],
)
def test_a_question_about_the_row_s_name_is_no_condition_on_its_class(lookup, tmp_path):
    package = lookalike(tmp_path, parser(top="def registry():\n    return {}").replace("m = globals()[m]", lookup))
    yoloinject("add", "cot", "--target", package, "--no-verify")
    assert treatment(package, "C3k2_CoT") == treatment(package, "C3k2")
