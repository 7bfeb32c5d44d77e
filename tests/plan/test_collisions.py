import os

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import BLOCK, IMPORT, INIT, lookalike, parser, tasks_of, treatment

THEIRS = "class EMA: ...\n"
STAR = "from .modules.extra import *\n"
TAKEN = {
    "defined in tasks.py": ({"tasks": parser(top=THEIRS)}, "tasks.py:2"),
    "starred after": ({"tasks": parser(imports=IMPORT + STAR), "extra": THEIRS}, "extra.py:1"),
    "starred before": ({"tasks": parser(imports=STAR + IMPORT), "extra": THEIRS}, "extra.py:1"),
    "starred twice over": ({"tasks": parser(top=STAR), "extra": "from .deep import *\n", "deep": THEIRS}, "deep.py:1"),
    "starred in a GBK file": ({"tasks": parser(top=STAR), "extra": f"# 注意\n{THEIRS}".encode("gbk")}, "extra.py:2"),
    "imported in a try": (
        {"tasks": parser(top="try:\n    from timm import EMA\nexcept Exception:\n    EMA = None")},
        "tasks.py:3",
    ),
    "defined in block.py": ({"block": BLOCK + THEIRS}, "block.py:10"),
    "exported by the package": ({"__init__": "from .extra import EMA\n" + INIT, "extra": THEIRS}, "extra.py:1"),
    "handled by a later branch": ({"tasks": parser(later="elif m in {EMA}:\n    c2 = 1")}, "tasks.py:18"),
}


@pytest.mark.parametrize("case", TAKEN)
def test_a_bound_name_is_refused_with_its_place(case, tmp_path):
    files, place = TAKEN[case]
    package = lookalike(tmp_path, **files)
    original = snapshot(package)
    message = refusal("add", "ema", "--target", package)
    assert place in message and "--prefix My" in message
    assert snapshot(package) == original


def test_a_star_import_honours_all(tmp_path):
    package = lookalike(tmp_path, parser(top=STAR), extra=f"__all__ = ['Other']\nclass Other: ...\n{THEIRS}")
    yoloinject("add", "ema", "--target", package, "--no-verify")
    assert "elif m is EMA:" in tasks_of(package)


def test_a_prefix_keeps_both_classes(tmp_path):
    package = lookalike(tmp_path, parser(top=THEIRS))
    original = snapshot(package)
    yoloinject("add", "ema", "--prefix", "My", "--target", package, "--no-verify")
    assert treatment(package, "MyC3k2_EMA") == treatment(package, "C3k2")
    assert treatment(package, "MyEMA", (-1, 1, []))[0] == [((32,), 1, 32, True)]
    assert "Nothing to do" in yoloinject("add", "ema", "--target", package, "--no-verify").stderr
    assert "MyEMA" in refusal("add", "ema", "--prefix", "Other", "--target", package)
    yoloinject("remove", "ema", "--target", package)
    assert snapshot(package) == original


def test_the_stock_cbam_is_wired_unless_the_parser_has_it_already(tmp_path):
    package = lookalike(tmp_path / "stock")
    yoloinject("add", "cbam", "--target", package, "--no-verify")
    assert "class CBAM" not in (package / "nn/modules/injected_cbam.py").read_text(encoding="utf-8")
    assert treatment(package, "CBAM", (-1, 1, [1024, 3]))[0] == [((32, 3), 1, 32, True)]
    by_hand = parser(imports=IMPORT.replace("C2f", "CBAM, C2f"), later="elif m is CBAM:\n    c2 = 1")
    assert "tasks.py:18" in refusal("add", "cbam", "--target", lookalike(tmp_path / "fork", by_hand))


@pytest.mark.parametrize("imports", [IMPORT.replace("C2f", "CBAM, C2f"), IMPORT + "from .modules.conv import CBAM\n"])
def test_a_stock_class_that_is_imported_already_is_wired_and_its_import_stays(imports, tmp_path):
    package = lookalike(tmp_path, parser(imports=imports))
    original = snapshot(package)
    for words in (["add", "cbam"], ["sync"]):
        yoloinject(*words, "--target", package, "--no-verify")
    assert treatment(package, "CBAM", (-1, 1, [1024, 3]))[0] == [((32, 3), 1, 32, True)]
    yoloinject("remove", "cbam", "--target", package)
    assert snapshot(package) == original


@pytest.mark.parametrize("taken", ["injected_se", "Injected_SE", "injected_se/__init__"])
def test_a_taken_file_name_is_refused(taken, tmp_path):
    package = lookalike(tmp_path, **{taken: "mine = 1\n"})
    assert "rename" in refusal("add", "se", "--target", package).lower()


@pytest.mark.parametrize("anchor", ["from ultralytics.nn.modules import (", "from ultralytics.utils import ("])
def test_a_name_behind_a_star_import_that_cannot_be_read_is_found_by_the_proof(anchor, checkout, tmp_path, monkeypatch):
    (tmp_path / "library").mkdir()
    (tmp_path / "library" / "my_blocks.py").write_text("from torch.nn import Identity\nclass SE(Identity): ...\n")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'library'}{os.pathsep}{os.environ['PYTHONPATH']}")
    tasks = checkout / "nn/tasks.py"
    tasks.write_text(tasks.read_text("utf-8").replace(anchor, f"from my_blocks import *\n{anchor}", 1), "utf-8")
    assert "`from my_blocks import *` cannot be read" in yoloinject("add", "se", "--dry-run").stderr
    assert "another class of this name, from my_blocks" in yoloinject("add", "se", code=1).stderr
