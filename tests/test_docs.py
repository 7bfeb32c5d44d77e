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
    "run": ["imgsz=64", "project=runs"],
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
    """Return each command in a page's console blocks, with the lines shown below it."""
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


def save_named_files(name, rewritten=str):
    """Save each code block that comes after a sentence such as "This is `paper.toml`:"."""
    text = (ROOT / name).read_text(encoding="utf-8")
    for file, code in re.findall(r"`(\w+\.(?:toml|py))`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        Path(file).write_text(rewritten(code), encoding="utf-8")


@pytest.mark.parametrize("name", ["README", "docs/tutorial"])
def test_the_chinese_pages_have_the_same_commands_and_files(name):
    def blocks(file):
        return re.findall(r"```(?:console|toml|python)\n.*?```", (ROOT / file).read_text(encoding="utf-8"), re.DOTALL)

    assert blocks(f"{name}.zh.md") == blocks(f"{name}.md") != []


def test_the_tutorial_runs_to_its_end_on_a_segmentation_model(tmp_path, monkeypatch, pretrained):
    def segmenting(text):
        return text.replace("yolo11n", "yolo11n-seg")

    monkeypatch.chdir(tmp_path)
    prepare(tmp_path, pretrained, "segment")
    save_named_files("docs/tutorial.md", segmenting)
    for command, *shown in sessions("docs/tutorial.md"):
        printed = run(shlex.split(segmenting(command))[1:], tmp_path)
        assert set(map(segmenting, shown)) <= set(printed.splitlines()), printed
    promised = ["study/report.html", "study/report.tex", "study/report.md", "study/table.csv", "model.svg", "heat.png"]
    assert [name for name in promised if not Path(name).is_file()] == []


class ReadyToTrain(Exception):
    pass


@pytest.fixture
def no_training(monkeypatch):
    """Some pages have dozens of runs. Only the tutorial's are trained."""

    def stop(design, *_):
        assert Path(design.data).is_file() and len(design.models) > 1
        raise ReadyToTrain

    monkeypatch.setattr("yoloinject.study.run.run_study", stop)


def test_the_readme_s_commands_print_what_is_shown(tmp_path, monkeypatch, pretrained, no_training):
    monkeypatch.chdir(tmp_path)
    prepare(tmp_path, pretrained, "detect")
    save_named_files("README.md")
    *before, [compare] = sessions("README.md")
    for command, *shown in before:
        printed = run(shlex.split(command)[1:], tmp_path)
        assert set(shown) <= set(printed.splitlines()), printed
    with pytest.raises(ReadyToTrain):
        yoloinject(*shlex.split(compare)[1:])


def test_the_readme_s_table_is_the_worked_example_s():
    def figures(name):
        rows = re.findall(r"^\| (?:yolo11n|\+ \S+) .*", (ROOT / name).read_text(encoding="utf-8"), re.MULTILINE)
        return [set(re.findall(r"[-+]?\d[\d,]*[.,]\d+", row)) for row in rows[:4]]

    for name in ("README.md", "README.zh.md"):
        pairs = zip(figures(name), figures("docs/compare.md"), strict=True)
        assert all(short and short <= whole for short, whole in pairs)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_of_each_page_run_in_order(page, checkout, pretrained, hub_cache, monkeypatch, no_training):
    monkeypatch.setenv("HF_HUB_CACHE", str(hub_cache))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    prepare(Path.cwd(), pretrained, "detect")
    Path("my_block.py").write_text(MY_BLOCK)
    save_named_files(page)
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
