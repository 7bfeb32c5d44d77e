"""The docs are true: their commands run, their output is real, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import timm
from safetensors.torch import save_file

from tests.support.cli import yoloinject
from tests.support.drawings import draw_dataset

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))
BRIEFLY = ["epochs=1", "imgsz=64", "batch=4", "workers=0", "plots=False"]
# What keeps a command quick. Of two values, the later one counts.
SHORTER = {
    "run": [*BRIEFLY, "project=runs"],
    "compare": ["--seeds", "1", *BRIEFLY],
    "check": ["--imgsz", "64", "--no-cost"],
    "draw": ["--imgsz", "64"],
}
PRETRAIN = (
    "from ultralytics import YOLO; [YOLO(f'{name}.yaml').save(f'{name}.pt') for name in ('yolo11n', 'yolo11n-seg')]"
)
# What a page takes to be injected before its first command.
ADDED = {
    "check.md": ["se"],
    "compare.md": ["cot"],
    "variants.md": ["cot", "ema", "pconv", "sppf_lska"],
    "weights.md": ["sa", "timm"],
}
MY_BLOCK = """
class MyBlock(nn.Module):
    def forward(self, x):
        return x * x.sigmoid()
"""


def sessions(name):
    """Return each command in a README's console blocks, with the lines shown below it."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / name).read_text(encoding="utf-8"), re.DOTALL)
    return [part.splitlines() for part in re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]]


def commands(page):
    blocks = re.findall(r"^```\w*\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [
        shlex.split(line, comments=True)[1:] for line in re.findall(r"^yoloinject .*", "".join(blocks), re.MULTILINE)
    ]


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrained")
    subprocess.run([sys.executable, "-c", PRETRAIN], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def hub_cache(tmp_path_factory):
    """Hugging Face's cache as a download of resnet18 leaves it, but with random weights."""
    cache, commit = tmp_path_factory.mktemp("hub"), "0" * 40
    repository = cache / "models--timm--resnet18.a1_in1k"
    (repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    save_file(timm.create_model("resnet18").state_dict(), repository / "snapshots" / commit / "model.safetensors")
    return cache


def prepare(folder, pretrained, task):
    shutil.copytree(draw_dataset(folder / "drawings", task=task).parent, folder, dirs_exist_ok=True)
    shutil.copytree(pretrained, folder, dirs_exist_ok=True)


def run(words, folder):
    arguments = [sys.executable, "-m", "yoloinject", *words, *SHORTER.get(words[0], [])]
    result = subprocess.run(arguments, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    printed = (result.stdout + result.stderr).replace("\\", "/")
    assert result.returncode == 0, printed
    return printed


def test_both_readmes_show_the_same_commands():
    assert sessions("README.zh.md") == sessions("README.md")


def test_the_readme_s_whole_sequence_runs_on_a_segmentation_model_and_prints_what_is_shown(tmp_path, pretrained):
    def segmenting(line):
        return re.sub(r"yolo11n(?! is unchanged)", "yolo11n-seg", line)

    prepare(tmp_path, pretrained, "segment")
    assert len(sessions("README.md")) >= 8
    for command, *shown in sessions("README.md"):
        printed = run(shlex.split(segmenting(command))[1:], tmp_path)
        assert set(map(segmenting, shown)) <= set(printed.splitlines()), printed


class ReadyToTrain(Exception):
    pass


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_of_each_page_run_in_order(page, checkout, pretrained, hub_cache, monkeypatch):
    """They are followed only up to their training, since some have dozens of runs. The README's are trained."""

    def stop(design, *_):
        assert Path(design.data).is_file() and len(design.models) > 1
        raise ReadyToTrain

    monkeypatch.setattr("yoloinject.study.run.run_study", stop)
    monkeypatch.setenv("HF_HUB_CACHE", str(hub_cache))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    prepare(Path.cwd(), pretrained, "detect")
    Path("my_block.py").write_text(MY_BLOCK)
    if recipe := re.search(r"```toml\n(base = .*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        Path("paper.toml").write_text(recipe[1], encoding="utf-8")
    if page.name in ADDED:
        yoloinject("add", *ADDED[page.name], "--no-verify")
    for words in commands(page):
        if words[0] == "compare":
            with pytest.raises(ReadyToTrain):
                yoloinject(*words)
        elif words[0] == "run":
            files = dict(word.split("=") for word in words[3:])
            assert words[1:3] == ["yolo", "train"] and files.keys() == {"model", "data"}
            assert all(Path(name).is_file() for name in files.values())
        else:
            yoloinject(*words, *SHORTER.get(words[0], []))


@pytest.mark.parametrize("path", [*sorted(ROOT.glob("*.md")), *PAGES], ids=lambda path: path.name)
def test_links_lead_to_files(path):
    prose = re.sub(r"`[^`]*`", "", path.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (path.parent / target).exists()] == []
