"""A value reaches its class as the same value, in a host and in a row of its own."""

import json

import pytest

from tests.support.cli import yoloinject
from tests.support.variants import PYTHON, variant
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.measure import MEASURE
from yoloinject.variants.settings import parse_settings

SOURCE = """\
import json
from torch import nn

class Gate(nn.Module):
    def __init__(self, c, mode="avg", on=False, eps=0.1, extra=None):
        super().__init__()
        with open({log!r}, "a") as log:
            print(json.dumps([mode, on, eps, extra]), file=log)

    def forward(self, x):
        return x
"""
BASE = "nc: 1\nbackbone:\n- [-1, 1, Conv, [16, 3, 2]]\n- [-1, 1, C2f, [16]]\nhead:\n- [[1], 1, Detect, [nc]]\n"
CASES = [
    ({"mode": "None"}, [None, False, 0.1, None]),
    ({"mode": "none"}, ["none", False, 0.1, None]),
    ({"mode": "nc", "extra": "3"}, ["nc", False, 0.1, 3]),
    ({"mode": "12", "on": "true"}, ["12", True, 0.1, None]),
    ({"mode": "it's #1: 最大]", "eps": "1e-5"}, ["it's #1: 最大]", False, 1e-5, None]),
    ({"extra": "max"}, ["avg", False, 0.1, "max"]),
]


def test_values_arrive_unchanged(checkout, tmp_path):
    log = tmp_path / "calls.txt"
    (tmp_path / "gate.py").write_text(SOURCE.format(log=str(log)), encoding="utf-8")
    (tmp_path / "mine.yaml").write_text(BASE)
    yoloinject("add", "gate.py", "--no-verify")
    opened, places = Checkout(checkout), [{"replace": "1"}, {"insert": "after:1"}]
    variants = [variant(opened, "mine.yaml", "gate", **place, **given) for given, _ in CASES for place in places]
    run_probe(MEASURE, {"configs": [each.model.config for each in variants], "size": 32}, checkout, PYTHON)
    assert [json.loads(line) for line in log.read_text().splitlines()] == [call for _, call in CASES for _ in places]


def test_two_values_for_one_option_are_refused():
    with pytest.raises(Refusal, match="two values, 4 and 8"):
        parse_settings(["reduction=4", "reduction=8"])
