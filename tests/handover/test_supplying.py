"""Models that were made in one checkout, and are handed to somebody with a fresh one."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.checkouts import copy_checkout, snapshot
from tests.support.cli import refusal, yoloinject
from yoloinject.checkout.checkout import Checkout

TESTS = Path(__file__).parents[1]
GATE = (TESTS / "recipes/format_1/blocks/gate.py").read_text()
# The catalogue's names and layers, and other maths.
OWN_SE = """
from torch import nn

class SE(nn.Module):
    def __init__(self, c):
        super().__init__()
        self.fc = nn.Sequential(nn.Linear(c, c // 16, bias=False), nn.ReLU(), nn.Linear(c // 16, c, bias=False))

    def forward(self, x):
        return x + self.fc(x.mean((2, 3)))[..., None, None]
"""
OWN_ECA = GATE.replace("Gate", "ECA")
SAVE = """
import sys, torch
from ultralytics import YOLO
for name in sys.argv[1:]:
    model = YOLO(f"{name}.yaml")
    if name == "eca":  # as the first release wrote it
        del model.model.yaml["injected_from_own_files"]
    model.save(f"{name}.pt")
"""
# It must load, and the trainer must be able to build it again from the yaml in it.
USE = """
import sys, torch
from ultralytics import YOLO
for name in sys.argv[1:]:
    model = YOLO(name).model
    model(torch.zeros(1, 3, 64, 64))
    type(model)(model.yaml, verbose=False).load_state_dict(model.state_dict())
"""
COMMANDS = """
add cot --prefix My
add ema cbam wiou hsfpn
add gate.py --prefix Our
add se.py --key se
add eca.py --key eca
yaml --base yolo11n --module cot --replace P5 --set then=ema --loss wiou -o first.yaml
yaml --base first.yaml --module cbam --insert before:SPPF -o catalogue.yaml
yaml --base first.yaml --neck hsfpn --module gate --replace P4 -o gate.yaml
yaml --base yolo11n --module se -o se.yaml
yaml --base yolo11n --module eca -o eca.yaml
"""


def python(package, script, *words):
    subprocess.run(
        [sys.executable, "-c", script, *words], env=os.environ | {"PYTHONPATH": str(package.parent)}, check=True
    )


@pytest.fixture(scope="module")
def handed_over(tmp_path_factory):
    folder = tmp_path_factory.mktemp("author")
    package = copy_checkout(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, text in {"gate.py": GATE, "se.py": OWN_SE, "eca.py": OWN_ECA}.items():
            Path(name).write_text(text)
        for words in map(str.split, COMMANDS.strip().splitlines()):
            yoloinject(*words, *(["--no-verify"] if words[0] == "add" else []))
        python(package, SAVE, "catalogue", "gate", "se", "eca")
    return [path for path in folder.iterdir() if path.is_file()]


@pytest.fixture
def fresh(checkout, handed_over):
    for path in handed_over:
        shutil.copy(path, ".")
    return checkout


def injected(package):
    return {key: (record.source, record.prefix) for key, record in Checkout(package).records.items()}


@pytest.mark.parametrize("name", ["catalogue.pt", "catalogue.yaml"])
def test_all_that_a_model_needs_is_injected_under_its_names(fresh, name):
    yoloinject("add", name, "--no-verify")
    assert injected(fresh) == {"cot": ("catalogue", "My")} | dict.fromkeys(["cbam", "ema", "loss"], ("catalogue", ""))
    python(fresh, USE, "catalogue.pt")
    before = snapshot(fresh)
    assert "already has" in yoloinject("add", name, "--no-verify").output
    assert snapshot(fresh) == before


@pytest.mark.parametrize("name", ["gate.pt", "gate.yaml"])
def test_somebody_s_own_file_is_asked_for_and_accepted_under_any_name(fresh, name):
    before = snapshot(fresh)
    assert f"yoloinject add {name} gate.py" in refusal("add", name)
    assert snapshot(fresh) == before
    Path("gate.py").rename("门 (1).py")
    yoloinject("add", name, "门 (1).py", "--no-verify")
    assert injected(fresh)["gate"] == ("门 (1).py", "Our")
    python(fresh, USE, "gate.pt")


@pytest.mark.parametrize("name", ["se.pt", "se.yaml", "eca.pt"])
def test_the_catalogue_s_module_of_the_same_name_is_never_supplied(fresh, name):
    key, before = Path(name).stem, snapshot(fresh)
    for words in ([name], [name, key]):
        assert "Ask the model's author" in refusal("add", *words)
    assert snapshot(fresh) == before

    yoloinject("add", key, "--no-verify")
    assert re.search("has another|was not trained with", refusal("add", name))
    yoloinject("remove", key)
    yoloinject("add", name, f"{key}.py", "--no-verify")
    assert injected(fresh) == {key: (f"{key}.py", "")}


def test_another_file_with_the_same_class_is_refused(fresh):
    Path("gate.py").write_text(GATE.replace("self.fc", "self.conv"))
    assert "was not trained with" in refusal("add", "gate.pt", "gate.py")
    assert "none of the classes" in refusal("add", "catalogue.pt", "gate.py")
    assert injected(fresh) == {}


def test_the_receiver_s_own_file_of_the_same_name_is_not_taken_for_the_author_s(fresh):
    Path("gate.py").write_text(GATE.replace("sigmoid", "tanh"))
    yoloinject("add", "gate.py", "--prefix", "Our", "--no-verify")
    assert "written for other code" in refusal("add", "gate.yaml")


def test_a_yaml_with_no_header_needs_a_word_from_the_user_and_the_advice_works(fresh):
    text = Path("catalogue.yaml").read_text(encoding="utf-8")
    Path("bare.yaml").write_text(re.sub(r"(?m)^#.*\n", "", text), encoding="utf-8")
    advised = shlex.split(refusal("add", "bare.yaml").rpartition("yoloinject")[2])
    assert advised == ["add", "bare.yaml", "cot", "ema"]
    yoloinject(*advised, "--no-verify")
    python(fresh, USE, "catalogue.pt")


def test_a_checkpoint_of_the_first_release_gets_its_module(checkout):
    Path("old.pt").write_bytes(gzip.decompress((TESTS / "weights/written_by_0_1_0.pt.gz").read_bytes()))
    yoloinject("add", "old.pt", "--no-verify")
    assert injected(checkout) == {"sa": ("catalogue", "")}


def test_a_checkpoint_of_a_newer_release_is_refused(handed_over, tmp_path):
    package = copy_checkout(tmp_path, "8.2.38")
    [path] = (path for path in handed_over if path.name == "catalogue.pt")
    assert "C3k2" in refusal("add", path, "--target", package)
    assert injected(package) == {}


WRAPPER = """
from torch import nn
from ultralytics.nn.modules import {inner}

class {name}(nn.Module):
    def __init__(self, c):
        super().__init__()
        self.inner = {inner}(c)

    def forward(self, x):
        return x + self.inner(x)
"""


@pytest.mark.wide
def test_the_modules_that_an_own_file_imports_come_with_it(checkout, tmp_path_factory):
    Path("middle.py").write_text(WRAPPER.format(name="Middle", inner="MyECA"))
    Path("outer.py").write_text(WRAPPER.format(name="Outer", inner="Middle"))
    for words in (["eca", "--prefix", "My"], ["middle.py"], ["outer.py"]):
        yoloinject("add", *words, "--no-verify")
    yoloinject(
        *["yaml", "--base", "yolo11n", "--module", "outer", "--insert", "before:SPPF", "--no-verify", "-o", "mine.yaml"]
    )
    assert re.findall(r"# again: yoloinject add (\S+)", Path("mine.yaml").read_text()) == [
        "eca",
        "./middle.py",
        "./outer.py",
    ]

    other = copy_checkout(tmp_path_factory.mktemp("receiver"))
    yoloinject("add", "mine.yaml", "outer.py", "middle.py", "--target", other)
    assert {"MyECA", "Middle", "Outer"} <= Checkout(other).injected_classes.keys()
