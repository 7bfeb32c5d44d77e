import ast
import os
import subprocess
import sys

import pytest

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike
from tests.support.shapes import SHAPES


def git_apply(patch, folder):
    subprocess.run(
        ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=True
    )


def test_the_dry_run_prints_what_the_real_run_writes(checkout, tmp_path):
    original = snapshot(checkout)
    patch = yoloinject("add", "cot", "--dry-run").stdout_bytes
    assert snapshot(checkout) == original
    assert sum(line.startswith(b"-") and not line.startswith(b"---") for line in patch.splitlines()) <= 4

    patched = copy_checkout(tmp_path / "patched")
    git_apply(patch, patched.parent)
    yoloinject("add", "cot", "--no-verify")
    assert snapshot(checkout) == snapshot(patched) != original
    assert yoloinject("add", "COT", "--dry-run").stdout == ""


@pytest.mark.parametrize("shape", ["CRLF", "BOM", "declared GBK", "no final newline", "form feed"])
def test_git_applies_the_diff_of_awkward_files(shape, tmp_path):
    real, patched = (lookalike(tmp_path / name, **SHAPES[shape]) for name in ("real", "patched"))
    for words in (("add", "cot", "sa", "--no-verify"), ("remove", "--all")):
        git_apply(yoloinject(*words, "--dry-run", "--target", real).stdout_bytes, patched.parent)
        yoloinject(*words, "--target", real)
        assert snapshot(real) == snapshot(patched)


def test_add_names_both_copies_the_cure_and_the_next_command(tmp_path, monkeypatch):
    package = copy_checkout(tmp_path / "clone")
    (package.parent / "pyproject.toml").touch()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    printed = yoloinject("add", "cot", "--no-verify", "--target", package.parent).stderr
    assert "site-packages" in printed and f"pip install -e {package.parent}" in printed
    assert f"Put `yoloinject run --target {package}` before your commands" in printed
    assert printed.endswith(f"Next: yoloinject yaml --target {package} --base yolo11n\n")


def test_the_other_copy_is_explained_with_the_first_module_and_then_only_by_status(checkout):
    assert "Your Python imports" in yoloinject("add", "se", "--no-verify").stderr
    assert "Your Python" not in yoloinject("add", "se", "--no-verify").stderr
    assert "Your Python" not in yoloinject("add", "eca", "--no-verify").stderr
    assert "Your Python imports" in yoloinject("status").stderr


@pytest.mark.parametrize("word", ["se,eca", "se+eca", "se\uff0ceca"])
def test_one_word_may_name_several_modules(word, tmp_path):
    package = lookalike(tmp_path)
    yoloinject("add", word, "--no-verify", "--target", package)
    assert sorted(path.stem for path in package.glob("nn/modules/injected_*")) == ["injected_eca", "injected_se"]


def test_the_whole_catalogue_is_python_3_8(stocked):
    files = list(stocked.glob("nn/modules/injected_*.py"))
    assert len(files) >= 33
    for path in files:
        tree = ast.parse(path.read_bytes(), feature_version=(3, 8))
        # A package that a manifest names is imported only when a model is built.
        imported = {alias.name for node in tree.body if isinstance(node, ast.Import) for alias in node.names}
        imported |= {node.module for node in tree.body if isinstance(node, ast.ImportFrom) and not node.level}
        assert {name.partition(".")[0] for name in imported} <= {"torch", *sys.stdlib_module_names}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["add", "cbma"], "Did you mean cbam"),
        (["add", "SEAttention"], "different function"),
        (["add", "cot", "--target", "nowhere"], "not an ultralytics checkout"),
        (["add", "cot", "--prefix", "1; import os"], "cannot start a class's name"),
        (["add", "cot", "--python", "no-such-python"], "not a program"),
        (["add", "cot", "--slot", "layer"], "one .py file"),
        (["add", "missing.py"], "no file missing.py"),
        (["add", "inner"], "inner is a modifier of the box losses"),
        (["add", "ema+"], "no module 'ema+'"),
        (["add", "paper.toml"], "yoloinject apply paper.toml"),
        (["remove", ""], "name the modules to remove"),
        (["ad"], "Did you mean add"),
    ],
)
def test_bad_input_gets_a_line_and_writes_nothing(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    original = snapshot(package)
    message = refusal(*words)
    assert cause in message and message.count("\n") == 1
    assert snapshot(package) == original


def test_chinese_paths_on_a_gbk_console(tmp_path):
    package = lookalike(tmp_path / "我的 项目 🚀")
    environment = {**os.environ, "PYTHONIOENCODING": "gbk"}
    for words in (["add", "cot", "--dry-run"], ["add", "cot", "--no-verify"], ["status"], ["remove", "cot"]):
        command = [sys.executable, "-m", "yoloinject", *words, "--target", package]
        result = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert "我的 项目" in result.stderr.decode("gbk")
