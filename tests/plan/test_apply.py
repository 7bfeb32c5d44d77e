"""Nothing is lost: not to a kill, a full disk, a hard link or a second command."""

import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike
from yoloinject.catalogue.entries import find_entry
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.plan.adding import plan_add
from yoloinject.plan.apply import apply

ADD = ("add", "cot", "cbam", "--no-verify")
REMOVE = ("remove", "cot", "cbam")
# Dies without any clean-up just before the given rename or deletion in the checkout.
KILLED = """
import os, sys
left = int(sys.argv.pop(1))
def hook(event, arguments):
    global left
    if event == "os.rename" or (event == "os.remove" and str(arguments[0]).endswith(".py")):
        if "nn" in str(arguments[0]).split(os.sep) and (left := left - 1) < 0:
            os._exit(9)
sys.addaudithook(hook)
from yoloinject.cli import main
main()
"""


def import_parser(package):
    """Import the look-alike for real. Its injected files need torch, which a stand-in spares here."""
    script = (
        "import sys, unittest.mock as mock; torch = mock.MagicMock(); torch.nn.Module = object; "
        "sys.modules.update({'torch': torch, 'torch.nn': torch.nn}); import ultralytics.nn.tasks as tasks; "
        "tasks.parse_model([(-1, 1, 'Detect', [])], [3], 'n')"
    )
    subprocess.run([sys.executable, "-B", "-c", script], cwd=package.parent, check=True)


@pytest.mark.parametrize("writes", range(5))
def test_a_kill_between_any_two_writes_leaves_a_checkout_that_imports_and_can_be_finished(writes, tmp_path):
    package, whole = lookalike(tmp_path / "killed"), lookalike(tmp_path / "whole")
    for words in (ADD, REMOVE):
        killed = subprocess.run([sys.executable, "-c", KILLED, str(writes), *words, "--target", package])
        assert killed.returncode == 9
        import_parser(package)
        for target in (package, whole):
            yoloinject(*words, "--target", target)
        assert snapshot(package) == snapshot(whole)


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("successes", [0, 2, 4])
def test_a_failed_write_changes_nothing(step, successes, tmp_path, monkeypatch):
    package = lookalike(tmp_path)
    owner = os if step == "fsync" else Path
    original, real, calls = snapshot(package), getattr(owner, step), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == successes + 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, step, failing)
    assert "No space left" in refusal(*ADD, "--target", package)
    assert snapshot(package) == original


def test_a_hard_link_is_not_written_through_and_the_mode_stays(tmp_path):
    package = lookalike(tmp_path)
    tasks, other = package / "nn/tasks.py", tmp_path / "other-environment.py"
    tasks.chmod(0o750)
    os.link(tasks, other)
    before, mode = tasks.read_bytes(), tasks.stat().st_mode
    yoloinject(*ADD, "--target", package)
    assert other.read_bytes() == before != tasks.read_bytes()
    assert tasks.stat().st_mode == mode


def test_a_read_only_file_is_refused_before_any_write(tmp_path):
    package = lookalike(tmp_path)
    (package / "nn/tasks.py").chmod(stat.S_IREAD)
    original = snapshot(package)
    assert "tasks.py is read-only" in refusal("add", "cot", "--target", package)
    assert snapshot(package) == original


def test_an_edit_saved_since_planning_is_not_overwritten(tmp_path):
    package = lookalike(tmp_path)
    plan = plan_add(Checkout(package), [find_entry("cot")])
    (package / "nn/tasks.py").write_text("# mine\n")
    with pytest.raises(Refusal, match="changed by another program"):
        apply(plan.changes)
    assert (package / "nn/tasks.py").read_text() == "# mine\n"


def test_commands_at_once_keep_each_other_s_edits(tmp_path):
    package, keys = lookalike(tmp_path), ["cot", "sa", "se", "spd"]
    commands = ([sys.executable, "-m", "yoloinject", "add", key, "--no-verify", "--target", package] for key in keys)
    assert [process.wait() for process in [subprocess.Popen(command) for command in commands]] == [0] * 4
    assert yoloinject("status", "--target", package).stdout.count(" wired ") == 4
