"""A checkout as the first release left it. It wrote `format_1/` into a look-alike; never regenerate those files."""

import json
from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike, treatment
from yoloinject import Project

FROZEN = Path(__file__).parent / "format_1"
OWN = {"ema", "grow", "join", "total"}
BUNDLED = {"asff", "cbam", "se", "spd"}
CALLS = [
    ("EMA", (-1, 1, [1024, 5]), (32, 5)),
    ("MySE", (-1, 1, []), (32,)),
    ("CBAM", (-1, 1, []), (32,)),
    ("SPDConv", (-1, 1, [256]), (32, 64)),
    ("Grow", (1, 1, [2]), (16, 2)),
    ("Join", ([0, 1], 1, []), (2,)),
    ("Total", ([1, 1, 1], 1, []), (3,)),
    ("ASFF", ([0, 1, 2], 1, [0]), ([8, 16, 32], 0)),
]


@pytest.fixture
def pristine(tmp_path):
    return snapshot(lookalike(tmp_path))


@pytest.fixture
def package(tmp_path, pristine, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in FROZEN.rglob("*.txt"):
        (tmp_path / "ultralytics" / file.relative_to(FROZEN).with_suffix("")).write_text(
            file.read_text("utf-8"), "utf-8"
        )
    return tmp_path / "ultralytics"


def states():
    return {module.key: module.state for module in Project().status().modules}


def test_every_module_is_wired_and_sync_keeps_the_user_s_own(package):
    assert {key: state for key, state in states().items() if key in OWN} == dict.fromkeys(OWN, "wired")
    assert {states()[key] for key in BUNDLED} <= {"wired", "outdated"}
    before = snapshot(package)
    yoloinject("sync", "--no-verify")
    assert states() == dict.fromkeys(OWN | BUNDLED, "wired")
    for key in OWN:  # to the byte, since studies hash them
        assert snapshot(package)[f"nn/modules/injected_{key}.py"] == before[f"nn/modules/injected_{key}.py"]
    for name, row, call in CALLS:
        assert treatment(package, name, row)[0][0][0] == call


@pytest.mark.parametrize("synced", [False, True])
def test_its_branches_are_known_as_ours_and_removed_to_the_byte(package, pristine, synced):
    for name in ("EMA", "Grow", "Join", "Total"):
        Path("EMA.py" if name == "EMA" else f"{name.lower()}.py").write_text(f"class {name}: ...")
    if synced:
        yoloinject("sync", "--no-verify")
    yoloinject("remove", "--all")
    assert snapshot(package) == pristine


def test_an_own_file_keeps_the_catalogue_key_that_it_has(package):
    Path("EMA.py").write_text("class EMA(nn.Module):\n    def __init__(self, c1):\n        self.newer = True\n")
    yoloinject("add", "EMA.py", "--no-verify")
    assert "self.newer" in (package / "nn/modules/injected_ema.py").read_text()
    assert "taken by a module from your own file, EMA.py" in refusal("add", "ema")


def test_a_lost_file_is_not_guessed_at(package):
    (package / "nn/modules/injected_ema.py").unlink()
    assert "whether it was the catalogue's ema or your own" in refusal("sync", "--no-verify")


def test_names_alone_are_enough_to_repair_it(package, pristine):
    yoloinject("remove", "grow", "join", "total", "--force")
    (package / "nn/modules/block.py").write_bytes(pristine["nn/modules/block.py"])
    for path in package.glob("nn/modules/injected_*"):
        path.unlink()
    report = json.loads(yoloinject("status", "--json", code=1).stdout)
    assert {each["key"]: each["state"] for each in report["modules"]} == dict.fromkeys({"ema", *BUNDLED}, "unwired")
    yoloinject("add", "se", "--no-verify")
    assert treatment(package, "MyC3k2_SE") == treatment(package, "C3k2")
    yoloinject("remove", "--all")
    assert snapshot(package) == pristine
