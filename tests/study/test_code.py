"""Stored studies hold these hashes, so the recipes are spelt out here a second time."""

from hashlib import sha256

import pytest

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from yoloinject.study.code import Code

PLACES = [
    "nn/modules/conv.py:Conv",
    "nn/modules/block.py:C2f",
    "nn/modules/head.py:Detect",
    "nn/tasks.py:DetectionModel",
]
BLOCKS = """\
from . import helpers
from .helpers import scaled

@helpers.decorate
class Used:
    def forward(self, x):
        from .helpers import late
        return scaled(x) + late(x)

class Unused:
    gain = 1

Used.gain = 1
"""
HELPERS = """\
GAIN = 1
def decorate(kind): return 1
def scaled(x): return inner(x)
def inner(x): return x * GAIN + 1
def late(x): return 1
def idle(x): return 1
"""


def hexed(text):
    return sha256(text.encode()).hexdigest()


def changed(old, new):
    return {key for key in old | new if old.get(key) != new.get(key)}


def test_the_training_code_is_all_but_nn_whatever_its_line_ends(checkout):
    for file in checkout.rglob("*.py"):
        if not file.is_relative_to(checkout / "nn"):
            file.unlink()
    (checkout / "loss.py").write_bytes(b"gain = 1\r\n")
    code = Code(checkout)
    assert code.training == hexed(hexed("loss.py\ngain = 1\n"))
    assert "nn/autobackend.py" in code.files and "nn/tasks.py" not in code.files


@pytest.mark.parametrize(
    ("file", "old", "expected"),
    [
        ("helpers.py", "GAIN = 1", {"nn/helpers.py:GAIN"}),
        ("helpers.py", "GAIN + 1", {"nn/helpers.py:inner"}),
        ("helpers.py", "(kind): return 1", {"nn/helpers.py:decorate"}),
        ("helpers.py", "late(x): return 1", {"nn/helpers.py:late"}),
        ("blocks.py", "Used.gain = 1", {"nn/blocks.py:Used"}),
        ("helpers.py", "idle(x): return 1", set()),
        ("blocks.py", "    gain = 1", set()),
    ],
)
def test_whatever_a_model_calls_is_hashed_and_nothing_else(tmp_path, file, old, expected):
    files = {"__init__.py": "", "blocks.py": BLOCKS, "helpers.py": HELPERS}
    (tmp_path / "nn").mkdir()
    for name, text in files.items():
        (tmp_path / "nn" / name).write_text(text, encoding="ascii")
    before = Code(tmp_path).definitions(["nn/blocks.py:Used"])
    assert before["nn/helpers.py:GAIN"] == hexed("GAIN = 1")
    (tmp_path / "nn" / file).write_text(files[file].replace(old, f"{old}0"), encoding="ascii")
    assert changed(before, Code(tmp_path).definitions(["nn/blocks.py:Used"])) == expected


def test_adding_modules_changes_no_hash_even_where_it_edits_the_trainer(tmp_path):
    def hashes():
        code = Code(package)
        return code.files, code.sources(PLACES), code.definitions(PLACES)

    package = copy_checkout(tmp_path, "8.4.67")
    trainer = (package / "engine" / "trainer.py").read_bytes()
    before = hashes()
    assert "nn/modules/conv.py:autopad" in before[2]
    yoloinject("add", "eca", "cot", "spd", "bifpn", "wiou", "--target", package, "--no-verify")
    assert (package / "engine" / "trainer.py").read_bytes() != trainer
    assert hashes() == before
