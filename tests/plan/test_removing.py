import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike, parser, tasks_of
from tests.support.shapes import ONE_A_LINE


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path, parser(ONE_A_LINE))
    yoloinject("add", "cot", "se", "--no-verify")
    return package


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def test_the_user_s_later_edits_stay(package):
    tasks, block = package / "nn/tasks.py", package / "nn/modules/block.py"
    edit(tasks, "            CoTBN,\n", "            CoTBN,  # try k=5\n            Mine,\n")
    edit(tasks, "{C3k2, C3k2_CoT, C3k2_SE}", "{C3k2, C3k2_CoT, Mine, C3k2_SE}")
    edit(tasks, "elif m is SE:", "elif m in {SE, Gate}:")
    block.write_text(block.read_text() + "\n\nclass Mine: ...\n")

    assert "Checkpoints trained with cot or se load only after you add" in yoloinject("remove", "--all").stderr
    assert "# more to come\n            # try k=5\n            Mine,\n        }:" in tasks_of(package)
    assert "if m in {C3k2, Mine}:" in tasks_of(package)
    assert "elif m in {Gate}:" in tasks_of(package)
    assert block.read_text().endswith("class C3k2(C2f): ...\n\n\nclass Mine: ...\n")


def test_an_edited_file_is_kept_unless_forced(package):
    injected = package / "nn/modules/injected_se.py"
    edit(injected, "nn.ReLU()", "nn.SiLU()")
    before = snapshot(package)
    assert "--force" in refusal("remove", "se")
    assert snapshot(package) == before
    yoloinject("remove", "se", "--force")
    assert not injected.exists()


def test_an_edited_branch_is_kept_unless_forced(package):
    edit(package / "nn/tasks.py", "            args = [c2, *args[1:]]\n", "            args = [c2, 8]\n")
    assert "this branch has your edits" in refusal("remove", "se")
    yoloinject("remove", "se", "--force")
    assert "SE" not in tasks_of(package)


def test_other_line_ends_are_no_edit(package):
    injected = package / "nn/modules/injected_se.py"
    injected.write_bytes(b"\xef\xbb\xbf" + injected.read_bytes().replace(b"\n", b"\r\n").rstrip())
    yoloinject("status")
    yoloinject("remove", "se")
    assert not injected.exists()


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("nn/modules/block.py", "class Mine(CoTBN): ...\n"),
        ("nn/modules/head.py", "from .block import CoTBN\n"),
        ("nn/modules/head.py", "from .injected_cot import _Variant\n"),
    ],
)
def test_a_module_that_the_user_s_code_needs_is_not_removed(package, file, code):
    (package / file).write_text((package / file).read_text() + code)
    before = snapshot(package)
    assert code.strip() in refusal("remove", "cot")
    assert snapshot(package) == before


def test_a_deleted_file_s_wiring_is_removed(tmp_path):
    package = lookalike(tmp_path)
    original = snapshot(package)
    yoloinject("add", "cbam", "--no-verify", "--target", package)
    (package / "nn/modules/injected_cbam.py").unlink()
    yoloinject("remove", "cbam", "--target", package)
    assert snapshot(package) == original


def test_a_dry_run_writes_nothing_and_an_unknown_key_is_refused(package):
    before = snapshot(package)
    assert "+++ /dev/null" in yoloinject("remove", "cot", "--dry-run").stdout
    assert "It has cot" in refusal("remove", "cto")
    assert "--all" in refusal("remove")
    assert snapshot(package) == before


@pytest.mark.parametrize(
    "inside", ["if m in {SE, Conv}: n = 1", "if n:\n                n = 1\n            elif m is SE: n = 2"]
)
def test_a_forced_removal_of_a_branch_that_holds_a_condition_restores_the_bytes(package, inside, tmp_path):
    edit(package / "nn/tasks.py", "args = [c2, *args[1:]]\n", f"args = [c2, *args[1:]]\n            {inside}\n")
    yoloinject("remove", "--all", "--force")
    assert snapshot(package) == snapshot(lookalike(tmp_path / "pristine", parser(ONE_A_LINE)))


def test_a_removal_that_would_leave_invalid_python_is_refused(package):
    edit(package / "nn/tasks.py", "\n\ndef parse_model", "from .modules import SE; import os\n\n\ndef parse_model")
    edit(package / "nn/modules/block.py", "from .injected_se", "x = (\n1); from .injected_se")
    before = snapshot(package)
    assert "the edit would leave invalid Python" in refusal("remove", "se")
    assert snapshot(package) == before


@pytest.mark.parametrize("name", ["my-blk.py", "注意力.py", "EMA.py"])
def test_a_file_is_removed_by_the_path_that_added_it_but_its_last_copy_is_not(package, name, tmp_path, monkeypatch):
    before, file = snapshot(package), tmp_path / "blocks" / name
    file.parent.mkdir()
    file.write_text("class Blk(nn.Module):\n    def __init__(self, c1): ...\n")
    yoloinject("add", file, "--no-verify")
    file.rename(tmp_path / "elsewhere")
    assert "may be its last copy" in refusal("remove", file)
    (tmp_path / "elsewhere").rename(file)
    monkeypatch.chdir(package)
    yoloinject("remove", file)
    assert snapshot(package) == before


def test_a_path_never_means_the_catalogue_s_module(package):
    assert "no module './se.py'" in refusal("remove", "./se.py")
