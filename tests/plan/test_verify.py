"""Prove, then write: whatever happens during the proof, the checkout has not been touched."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.checkouts import snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike, parser, tasks_of

GATE = "class Gate(nn.Module):\n    def __init__(self, c1):\n        super().__init__()\n"
BAD_IMPORT = f"from torch import no_such_name\n{GATE}        self.part = no_such_name()\n"


@pytest.fixture
def python_without_torch(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    return next(filter(Path.is_file, (tmp_path / "bare").glob("*/python*")))


def test_an_injection_that_changes_the_model_is_never_written(checkout):
    # No reading of the source sees this rule, so the variant silently misses it and the head changes type.
    tasks = checkout / "nn/tasks.py"
    hidden = tasks.read_text(encoding="utf-8").replace("if m is C3k2:", "if id(m) == id(globals()['C3' + 'k2']):")
    tasks.write_text(hidden.replace("id(m) ==", "id(kind := m) and id(kind) =="), encoding="utf-8")
    original, touched = snapshot(checkout), tasks.stat().st_mtime_ns
    printed = yoloinject("add", "cot", code=1).stderr
    assert "C3k2_CoT: at scale n, head size" in printed
    assert "nothing was written" in printed
    assert snapshot(checkout) == original and tasks.stat().st_mtime_ns == touched


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_proof_leaves_the_checkout_as_it_was(stop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    original, reached = snapshot(package), tmp_path / "reached"
    waiting = f"        pathlib.Path({str(reached)!r}).touch()\n        time.sleep(3)\n"
    Path("gate.py").write_text(f"import pathlib, time\n{GATE}{waiting}")
    command = subprocess.Popen([sys.executable, "-m", "yoloinject", "add", "gate.py"])
    while not reached.exists():
        assert command.poll() is None
        time.sleep(0.05)
    command.send_signal(stop)
    assert command.wait() != 0
    assert snapshot(package) == original


def test_a_file_that_has_broken_the_checkout_is_blamed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lookalike(tmp_path)
    Path("gate.py").write_text(BAD_IMPORT)
    yoloinject("add", "gate.py", "--no-verify")
    printed = yoloinject("add", "cot", code=1).stderr
    assert "no_such_name" in printed and "injected_gate.py" in printed


def test_with_no_torch_a_user_s_file_waits_and_the_catalogue_s_does_not(tmp_path, monkeypatch, python_without_torch):
    monkeypatch.chdir(tmp_path)
    package = lookalike(tmp_path)
    original = snapshot(package)
    Path("gate.py").write_text(BAD_IMPORT)
    message = refusal("add", "gate.py", "--python", python_without_torch)
    assert "No module named 'torch'" in message and "--no-verify" in message
    assert snapshot(package) == original
    assert "not verified" in yoloinject("add", "cot", "--python", python_without_torch).stderr
    assert "C3k2_CoT" in tasks_of(package)


def test_a_target_that_did_not_import_before_keeps_the_edit(tmp_path):
    package = lookalike(tmp_path, parser(top="import selective_scan_cuda"))
    (package / "__init__.py").write_text("import selective_scan_cuda\n")
    printed = yoloinject("add", "cot", "--target", package).stderr
    assert "not verified" in printed and "selective_scan_cuda" in printed
    assert "C3k2_CoT" in tasks_of(package)
