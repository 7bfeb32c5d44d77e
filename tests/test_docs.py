"""The docs are true: their commands run, their output is real, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.catalogue_page import PAGE, page
from tests.support.drawings import draw_dataset

ROOT = Path(__file__).parents[1]
BRIEFLY = ["epochs=1", "imgsz=64", "batch=4", "workers=0", "plots=False"]
# What keeps a command quick. Of two values, the later one counts.
SHORTER = {"run": [*BRIEFLY, "project=runs"], "compare": ["--seeds", "1", *BRIEFLY], "check": ["--imgsz", "64"]}
PRETRAIN = "from ultralytics import YOLO; YOLO('yolo11n.yaml').save('yolo11n.pt')"


def sessions(name):
    """Return each command in a README's console blocks, with the lines shown below it."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / name).read_text(encoding="utf-8"), re.DOTALL)
    return [part.splitlines() for part in re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]]


def test_both_readmes_show_the_same_commands_and_they_print_what_is_shown(tmp_path):
    assert sessions("README.zh.md") == sessions("README.md")
    drawn = draw_dataset(tmp_path / "drawings").parent
    shutil.copytree(drawn, tmp_path, dirs_exist_ok=True)
    subprocess.run([sys.executable, "-c", PRETRAIN], cwd=tmp_path, check=True)
    assert len(sessions("README.md")) >= 8
    for command, *shown in sessions("README.md"):
        words = shlex.split(command)
        arguments = [sys.executable, "-m", *words, *SHORTER.get(words[1], [])]
        result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, encoding="utf-8", errors="replace")
        printed = (result.stdout + result.stderr).replace("\\", "/")
        assert result.returncode == 0, printed
        assert set(shown) <= set(printed.splitlines()), printed


def test_the_catalogue_page_is_current(stocked):
    assert PAGE.read_text(encoding="utf-8") == page(stocked), "run `python -m benchmarks.catalogue_page`"


@pytest.mark.parametrize(
    "path", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name
)
def test_links_lead_to_files(path):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
