"""The tool as users get it: installed elsewhere, without torch, and quick to start."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.packaging import pip
from yoloinject.catalogue.entries import keys

ROOT = Path(__file__).parents[1]
# Runs a command with some imports made impossible, and says where the tool came from.
WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
import yoloinject.cli
print(yoloinject.cli.__file__, file=sys.stderr)
yoloinject.cli.main()
"""


def run_without(modules, *words, **options):
    command = [sys.executable, "-c", WITHOUT, modules, *words]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stderr
    return result


def test_an_install_from_a_git_url_works_outside_the_repository_and_without_torch(tmp_path):
    """pip builds a wheel on the way, so this covers the wheel's contents too."""
    repository, site = tmp_path / "repository", tmp_path / "site"
    for name in ("injector", "modules", "templates"):
        shutil.copytree(ROOT / name, repository / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, repository)
    for words in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@t.invalid", "commit", "-qm", "t"],
    ):
        subprocess.run(["git", *words], cwd=repository, check=True)
    pip("install", "--no-deps", "--no-compile", "--target", site, f"git+{repository.as_uri()}")

    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"bin", "yoloinject"}
    sources = [path for name in ("injector", "modules", "templates") for path in (repository / name).rglob("*.*")]
    assert len(list((site / "yoloinject").rglob("*.*"))) == len(sources)

    work = copy_checkout(tmp_path / "work").parent
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), os.environ["PYTHONPATH"]])}
    for words in (
        ["add", *keys(), "wiou", "--no-verify"],
        ["yaml", "--base", "yolo11n", "--module", "asff"],
        ["status"],
        ["show", "cot"],
        ["new", "mine"],
        ["remove", "--all"],
    ):
        result = run_without("torch,ultralytics,numpy,scipy", *words, cwd=work, env=environment)
        assert result.stderr.startswith(str(site))


@pytest.mark.parametrize("word", ["--help", "list"])
def test_the_quick_commands_load_nothing_heavy(word):
    assert "attention" in run_without("libcst,jinja2,yaml,torch", word).stdout


@pytest.mark.parametrize(
    ("line", "offer"),
    [("add cb", "cbam_paper"), ("yaml --base yolo11s-", "yolo11s-seg"), ("yaml --replace P4,neck:", "P4,neck:P3")],
)
def test_shell_completion(line, offer, stocked):
    words = {"COMP_WORDS": f"yoloinject {line}", "COMP_CWORD": str(len(line.split()))}
    environment = {**os.environ, **words, "_YOLOINJECT_COMPLETE": "bash_complete"}
    assert f"plain,{offer}" in run_without("torch", cwd=stocked.parent, env=environment).stdout.splitlines()
