import shlex
from pathlib import Path

import pytest

from tests.support.cli import refusal, yoloinject
from tests.support.variants import PYTHON
from yoloinject import Project
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.lookup import load_model
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.verify import VERIFY
from yoloinject.user_modules.scaffold import KINDS


def printed_commands(result):
    return [shlex.split(line)[1:] for line in result.stderr.splitlines() if line.startswith("  yoloinject ")]


def test_every_scaffold_goes_through_its_printed_commands_and_takes_a_training_step(checkout):
    assert {"layer", "conv", "unit", "block", "down", "up", "sppf", "concat", "neck", "box_loss", "class_loss"} <= set(
        KINDS
    )
    printed = [printed_commands(yoloinject("new", f"my parts/my_{kind}", "--slot", kind)) for kind in KINDS]
    adds = [command[1:] for commands in printed for command in commands if command[0] == "add"]
    assert "verified  " in yoloinject("add", *(word for words in adds for word in words)).stderr
    for commands in printed:
        # The steps below run them all in one process. Only a backbone has to run now, to be measured.
        yoloinject(*commands[-1], *([] if "--backbone" in commands[-1] else ["--no-verify"]))

    files = sorted(Path().glob("*.yaml"))
    assert len(files) == len(KINDS)
    configs = [load_model(Checkout(checkout), file.name).config for file in files]
    steps = run_probe(VERIFY, {"stock": None, "names": [], "rows": [], "steps": configs}, checkout, PYTHON)["steps"]
    for file, step in zip(files, steps, strict=True):
        assert step["error"] is None and min(step["terms"]) > 0, (file, step)


def test_a_layer_is_the_default(tmp_path):
    made = Project.new(tmp_path / "my_gate")
    assert [file.name for file in made.files] == ["module.py", "manifest.toml"]
    assert 'slot = "layer"' in made.files[1].read_text(encoding="utf-8")


def test_a_bad_name_or_kind_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "not a valid key" in refusal("new", "My-Gate")
    assert "such as my_wiou" in refusal("new", "wiou")
    assert "such as my_conv" in refusal("new", "conv", "--slot", "conv")
    with pytest.raises(Refusal, match="Did you mean neck"):
        Project.new("mine", slot="nek")
    assert not list(tmp_path.iterdir())
