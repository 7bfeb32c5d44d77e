import os
import zipfile
from pathlib import Path

import pytest

from tests.support.checkouts import release, snapshot
from tests.support.cli import refusal, yoloinject
from tests.support.lookalikes import lookalike
from tests.user_modules.test_entry import OLD_ORDER

GATE = """
class Gate(nn.Module):
    def __init__(self, c1):
        super().__init__()
    def forward(self, x):
        return x
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A copy that `init` made while 8.2.38 was the installed release."""
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as earlier:
        earlier.setenv("PYTHONPATH", f"{release('8.2.38').parent}{os.pathsep}{os.environ['PYTHONPATH']}")
        yoloinject("init")
    Path("gate.py").write_text(GATE)
    yoloinject("add", "se", "gate.py", "--no-verify")
    return tmp_path / "ultralytics"


@pytest.mark.wide
def test_an_upgrade_gives_what_a_fresh_copy_with_the_same_modules_would_be(root):
    printed = yoloinject("init", "--upgrade").stderr
    assert "from 8.2.38 to 8.4.190" in printed and "verified  yolo11n is unchanged" in printed
    yoloinject("init", "fresh")
    yoloinject("add", "gate.py", "se", "--no-verify", "--target", "fresh")
    assert snapshot(root) == snapshot(Path("fresh"))
    assert "C3k2_Gate" in yoloinject("status").stdout


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("ultralytics/utils/loss.py", "CIoU=True", "GIoU=True", "you have changed ultralytics/utils/loss.py"),
        ("ultralytics/nn/tasks.py", "args = [c2, *args[1:]]", "args = [c2, 4]", "this branch has your edits"),
        ("ultralytics/cfg/models/v8/mine.yaml", "", "nc: 3", "you have changed ultralytics/cfg/models/v8/mine.yaml"),
        ("ultralytics-checksums.json", "{", "", "your edits in it cannot be found"),
    ],
)
def test_the_user_s_other_edits_are_never_lost(root, name, old, new, cause):
    file = root / name
    file.touch()
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    before = snapshot(root)
    assert cause in refusal("init", "--upgrade")
    assert snapshot(root) == before

    yoloinject("init", "--upgrade", "--force", "--no-verify")
    backup = zipfile.ZipFile(root / "ultralytics-backup-1.zip")
    assert all(backup.read(path) == data for path, data in before.items() if path.startswith("ultralytics/"))
    assert "8.4.190" in yoloinject("status").stdout


def test_an_edited_module_is_carried_over_and_a_failed_proof_changes_nothing(root):
    injected = root / "ultralytics/nn/modules/injected_gate.py"
    injected.write_text(injected.read_text().replace("return x", "return x[:, :1]"))
    before = snapshot(root)
    assert "Gate: " in yoloinject("init", "--upgrade", code=1).stderr
    assert snapshot(root) == before
    yoloinject("init", "--upgrade", "--no-verify")
    assert injected.read_bytes() == before["ultralytics/nn/modules/injected_gate.py"]


def test_an_upgrade_keeps_the_current_folder_and_says_which_copy_python_imports(root, monkeypatch):
    monkeypatch.chdir(root / "ultralytics/nn")
    before = snapshot(root)
    assert f"Run this from {root}." in refusal("init", "--upgrade", "--no-verify")
    assert snapshot(root) == before
    monkeypatch.chdir(root)
    assert f"pip install -e {root}" in yoloinject("init", "--upgrade", "--no-verify").stderr


def test_a_clone_is_not_replaced(tmp_path):
    assert "was not made by `yoloinject init`" in refusal("init", "--upgrade", lookalike(tmp_path))


def test_a_checkout_is_never_taken_for_the_installed_release(root, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{root}{os.pathsep}{os.environ['PYTHONPATH']}")  # as use() does
    yoloinject("init", "baseline")
    assert "8.4.190" in (printed := yoloinject("status", "--target", "baseline").stdout) and "No module" in printed
    assert "from 8.2.38 to 8.4.190" in yoloinject("init", "--upgrade", "--no-verify").stderr


def test_a_subclass_follows_a_parameter_that_the_new_release_has_moved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as earlier:
        earlier.setenv("PYTHONPATH", f"{release('8.3.0').parent}{os.pathsep}{os.environ['PYTHONPATH']}")
        yoloinject("init")
    Path("mine.py").write_text(OLD_ORDER)
    yoloinject("add", "mine.py", "--no-verify")
    yoloinject("init", "--upgrade", "--no-verify")
    assert "c3k, e, g=g, shortcut=shortcut)" in Path("ultralytics/ultralytics/nn/modules/injected_mine.py").read_text()
