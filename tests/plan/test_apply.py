"""Nothing is lost: not to a kill, a full disk, a hard link or a second command."""

import errno
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike
from yoloinject.catalogue.entries import find_entry
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.plan.adding import plan_add
from yoloinject.plan.apply import apply, locked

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


as_root = pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can change an owner")


@as_root
def test_files_keep_their_owner_under_root(tmp_path):
    package = lookalike(tmp_path)
    for path in package.rglob("*"):
        os.chown(path, 1234, 5678)
    for words in (ADD, REMOVE):
        yoloinject(*words, "--target", package)
        assert {(path.stat().st_uid, path.stat().st_gid) for path in package.rglob("*")} == {(1234, 5678)}


@as_root
def test_another_user_s_lock_is_not_in_the_way(tmp_path, monkeypatch):
    package, shared = lookalike(tmp_path), tmp_path / "tmp"
    shared.mkdir()
    shared.chmod(0o1777)
    monkeypatch.setattr(tempfile, "tempdir", str(shared))
    with monkeypatch.context() as other_user:
        other_user.setattr(os, "getuid", lambda: 1234)
        with locked(package):
            [theirs] = shared.iterdir()
    theirs.touch()
    os.chown(theirs, 1234, 1234)
    with locked(package):
        assert [path.stat().st_uid for path in shared.iterdir() if path != theirs] == [0]


def test_a_symbolic_link_stays_one(tmp_path):
    package = lookalike(tmp_path)
    tasks, real = package / "nn/tasks.py", tmp_path / "my_tasks.py"
    tasks.rename(real)
    tasks.symlink_to(real)
    before = real.read_bytes()
    yoloinject(*ADD, "--target", package)
    assert tasks.is_symlink() and b"CoTBN" in real.read_bytes()
    yoloinject(*REMOVE, "--target", package)
    assert tasks.is_symlink() and real.read_bytes() == before


def test_a_link_into_another_checkout_is_not_written_through(tmp_path):
    package, other = lookalike(tmp_path / "ours"), lookalike(tmp_path / "other")
    (package / "nn/tasks.py").unlink()
    (package / "nn/tasks.py").symlink_to(other / "nn/tasks.py")
    before = snapshot(tmp_path)
    assert "a link into another checkout" in refusal(*ADD, "--target", package)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("writes", [0, 2])
def test_remove_clears_what_a_killed_add_has_left(writes, tmp_path):
    package = lookalike(tmp_path)
    original = snapshot(package)
    subprocess.run([sys.executable, "-c", KILLED, str(writes), *ADD, "--target", package])
    assert list(package.rglob("*.yoloinject"))
    yoloinject("remove", "--all", "--target", package)
    assert snapshot(package) == original
