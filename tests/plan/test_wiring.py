"""Every shape of parser: the new class must be treated exactly as its parent, and removal must leave no trace."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.checkouts import snapshot
from tests.support.cli import yoloinject
from tests.support.lookalikes import lookalike, parser, tasks_of, treatment
from tests.support.shapes import ONE_A_LINE, PACKED, SHAPES
from yoloinject.catalogue.entries import find_entry
from yoloinject.checkout.checkout import Checkout
from yoloinject.plan.adding import plan_add
from yoloinject.plan.apply import apply
from yoloinject.plan.removing import plan_remove

TWINS = {"C2f_CoT": "C2f", "C3k2_CoT": "C3k2", "C3k2_SA": "C3k2", "CoTBN": "Bottleneck", "SPDConv": "Conv"}


def add(package, *keys):
    apply(plan_add(Checkout(package), [find_entry(key) for key in keys]).changes)


def remove(package, *keys):
    apply(plan_remove(Checkout(package), keys).changes)


@pytest.mark.parametrize("shape", SHAPES)
def test_twins_are_treated_as_their_parents_and_removal_restores_the_bytes(shape, tmp_path):
    package = lookalike(tmp_path, **SHAPES[shape])
    original = snapshot(package)
    stock = {parent: treatment(package, parent) for parent in TWINS.values()}

    add(package, "cot", "sa", "spd")
    for child, parent in TWINS.items():
        assert treatment(package, child) == treatment(package, parent) == stock[parent]
    assert treatment(package, "ShuffleAttention", (-1, 1, [1024, 16, 4]))[0] == [((32, 16, 4), 1, 32, True)]
    for source in Checkout(package).wired_files:
        assert Checkout(package).names.definition(source, "C3k2_SA").source.path.name == "injected_sa.py"

    remove(package, "cot", "sa", "spd")
    assert snapshot(package) == original


KEYS = st.sets(st.sampled_from(["cot", "sa", "cbam", "cbam_paper", "spd", "bifpn", "triplet", "lska"]), min_size=1)


@settings(max_examples=12)
@given(shape=st.sampled_from(sorted(SHAPES)), steps=st.lists(st.tuples(st.booleans(), KEYS), min_size=2, max_size=5))
def test_any_sequence_of_adds_and_removes_ends_in_the_original_bytes(tmp_path_factory, shape, steps):
    package = lookalike(tmp_path_factory.mktemp("sequence"), **SHAPES[shape])
    original, present = snapshot(package), set()
    for adding, keys in steps:
        if adding or not present:
            add(package, *sorted(keys))
            present |= keys
        else:
            remove(package, *sorted(keys & present))
            present -= keys
        assert plan_add(Checkout(package), [find_entry(key) for key in sorted(present)]).changes == []
    remove(package, *present)
    assert snapshot(package) == original


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        (parser(ONE_A_LINE), "C3k2,  # 新增\n            # more to come\n            CoTBN,\n            C2f_CoT,\n"),
        (parser(PACKED), "Bottleneck, C2f, C3k2, CoTBN, C2f_CoT, C3k2_CoT):"),
        (parser(), "if m in {C3k2, C3k2_CoT}:"),
        (parser(rule="m in (C3k2,)"), "if m in (C3k2, C3k2_CoT):"),
        (parser(rule="m in FAMILY", top="FAMILY = (C3k2,)"), "if m in {*FAMILY, C3k2_CoT}:"),
        (parser(rule="m in FAMILY", top="FAMILY = (C3k2,)"), "FAMILY = (C3k2,)\n"),
    ],
)
def test_edits_follow_the_file_s_layout(before, expected, tmp_path):
    package = lookalike(tmp_path, before)
    add(package, "cot")
    assert expected in tasks_of(package)


def test_quotes_and_line_ends_follow_the_file(tmp_path):
    package = lookalike(tmp_path, **SHAPES["CRLF"], **SHAPES["__all__ without brackets"])
    add(package, "sa")
    assert "'GhostConv', 'ShuffleAttention', " in (package / "nn/modules/__init__.py").read_text()
    for name in ("nn/tasks.py", "nn/modules/block.py", "nn/modules/injected_sa.py"):
        data = (package / name).read_bytes()
        assert data.count(b"\n") == data.count(b"\r\n")


def test_the_other_slots_get_their_widths(tmp_path):
    package = lookalike(tmp_path)
    add(package, "dysample", "bifpn", "asff")
    assert treatment(package, "DySample", (1, 1, [2, "pl"]))[0] == [((16, 2, "pl"), 1, 16, True)]
    assert treatment(package, "BiFPN_Concat", ([0, 2], 1, []))[0] == [((2,), 1, 40, True)]
    assert treatment(package, "BiFPN_Add", ([1, 1, 1], 1, []))[0] == [((3,), 1, 16, True)]
    assert treatment(package, "ASFF", ([0, 1, 2], 1, [0]))[0] == [(([8, 16, 32], 0), 1, 32, True)]
    assert treatment(package, "ASFF", ([0, 1, 2], 1, [2]))[0] == [(([8, 16, 32], 2), 1, 8, True)]


def test_a_second_parser_is_wired_and_reported(tmp_path):
    package = lookalike(tmp_path, **SHAPES["a second parser"])
    printed = yoloinject("add", "cot", "--target", package, "--no-verify").stderr
    assert "parse_model" in printed and "parse_streams" in printed
    assert treatment(package, "C3k2_CoT", function="parse_streams")[0] == [(32, 128, 3, False)]


def test_only_the_hosts_that_exist_get_a_variant(tmp_path):
    package = lookalike(tmp_path)
    add(package, "sa")
    tree = ast.parse((package / "nn/modules/injected_sa.py").read_text(encoding="utf-8"))
    names = [node.name for node in tree.body if isinstance(node, ast.ClassDef)]
    assert [name for name in names if name.endswith("_SA")] == ["C2f_SA", "C3k2_SA"]


def test_a_registry_in_another_file_is_followed_and_left_alone(tmp_path):
    tasks = parser(rule="m in FAMILY", top="from .modules.registry import FAMILY")
    registry = "from .block import C3k2\nFAMILY = {C3k2}\n"
    package = lookalike(tmp_path, tasks, registry=registry)
    add(package, "cot")
    assert "if m in {*FAMILY, C3k2_CoT}:" in tasks_of(package)
    assert (package / "nn/modules/registry.py").read_text() == registry
