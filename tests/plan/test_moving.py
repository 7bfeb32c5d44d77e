"""An upgrade from one nn/modules.py to the nn/modules/ folder, as `pip install -U` does it."""

import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import yoloinject

GATE = """
class Gate(nn.Module):
    def __init__(self, c1):
        super().__init__()
        self.conv = Conv(c1, c1)
"""
# What unpickling an old checkpoint does, and what the parser does.
LOOK_UP = """
from ultralytics.nn import injected_gate, injected_se, tasks
assert injected_se.C2f_SE is tasks.C2f_SE and injected_se.MINE == 1
assert injected_gate.MyC2f_Gate is tasks.MyC2f_Gate and tasks.MyC2f_Gate(8, 8).att.conv
assert tasks.MyC3k2_Gate(8, 8).att.conv
"""


def test_sync_moves_the_files_and_old_checkpoints_still_find_their_classes(tmp_path, monkeypatch):
    old = copy_checkout(tmp_path / "old", "8.0.55")
    monkeypatch.chdir(old.parent)
    Path("gate.py").write_text(GATE)
    yoloinject("add", "se", "--no-verify")
    yoloinject("add", "gate.py", "--prefix", "My", "--no-verify")
    with (old / "nn/injected_se.py").open("a") as edited:
        edited.write("MINE = 1\n")

    package = copy_checkout(tmp_path / "new")
    monkeypatch.chdir(package.parent)
    pristine = snapshot(package)
    for path in old.glob("nn/injected_*.py"):
        shutil.copy(path, package / "nn")
    assert yoloinject("status", code=1).stdout.count(" unwired ") == 2
    yoloinject("sync", "--no-verify")
    printed = yoloinject("status").stdout
    assert "edited  se" in printed and "wired  gate" in printed
    subprocess.run([sys.executable, "-B", "-c", LOOK_UP], check=True)
    yoloinject("remove", "--all", "--force")
    assert snapshot(package) == pristine
