"""`use` changes the whole process, so each case has a process of its own."""

import subprocess
import sys
import textwrap

import pytest

from tests.support.lookalikes import lookalike

# The look-alike's injected files need torch, which a stand-in spares here.
START = """
import subprocess, sys, unittest.mock as mock
torch = mock.MagicMock(); torch.nn.Module = object
sys.modules.update({"torch": torch, "torch.nn": torch.nn})
sys.dont_write_bytecode = True
from pathlib import Path
from yoloinject import Project, Refusal
project = Project("ours")
def write(number):
    Path("gate.py").write_text(f"class Gate(nn.Module):\\n    def __init__(self, c1, k={number}): ...")
try:
{steps}
except Refusal as refusal:
    print(refusal.cause, "|", refusal.cure)
"""


def run(steps, folder):
    for name in ("ours", "other"):
        lookalike(folder / name)
    script = START.replace("{steps}", textwrap.indent(textwrap.dedent(steps), "    "))
    return subprocess.run(
        [sys.executable, "-c", script], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def test_this_process_and_its_children_import_the_checkout(tmp_path):
    steps = """
        project.use(); write(1); project.add("gate.py", verify=False)
        import ultralytics.nn.tasks
        project.use()
        print(ultralytics.nn.tasks.Gate.__module__, ultralytics.__file__, flush=True)
        subprocess.run([sys.executable, "-c", "import ultralytics; print(ultralytics.__file__)"], cwd="/")
    """
    ours = str(tmp_path / "ours/ultralytics/__init__.py")
    assert run(steps, tmp_path).split() == ["ultralytics.nn.modules.injected_gate", ours, ours]


def test_another_copy_that_is_imported_already_needs_a_restart(tmp_path):
    printed = run("sys.path.insert(0, 'other'); import ultralytics; project.use()", tmp_path)
    assert "already imported ultralytics from" in printed and "| Restart Python" in printed


@pytest.mark.parametrize("imported_by", ["project.use()", "sys.path.insert(0, 'ours')"])
def test_a_change_after_the_import_needs_a_restart(imported_by, tmp_path):
    steps = f"""
        write(1); project.add("gate.py", verify=False)
        {imported_by}
        import ultralytics.nn.tasks
        write(2); print(project.add("gate.py", verify=False).warnings)
        project.use()
    """
    warning, refused = run(steps, tmp_path).splitlines()
    assert "keeps the old code. Restart Python" in warning
    assert "has changed since this Python imported it | Restart Python" in refused
