"""A user edits their file after adding it."""

import shlex
from pathlib import Path

import pytest

from tests.support.cli import yoloinject
from yoloinject import Project

GATE = """\
from torch import nn


class Gate(nn.Module):
    def __init__(self, channels, k=1):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, k, padding=k // 2)

    def forward(self, x):
        return x * self.conv(x).sigmoid()
"""
EDITED = GATE.replace("sigmoid", "tanh")


@pytest.fixture
def project(checkout):
    Path("gate.py").write_text(GATE)
    Project().add("gate.py", verify=False)
    return Project()


def test_comments_are_no_change(project):
    Path("gate.py").write_text(GATE.replace("Module):", 'Module):  # mine\n    """A gate."""\n'))
    assert project.status().warnings == project.add("gate.py", dry_run=True).warnings == []


def test_an_edit_is_named_until_it_is_added_and_both_versions_can_be_kept(project, checkout):
    Path("gate.py").write_text(EDITED)
    Path("paper.toml").write_text('base = "yolo11n"\n[[step]]\nmodule = "gate.py"\n')
    for command in ("status", "yaml --base yolo11n --dry-run"):
        assert "gate.py gives other code than when you added it" in yoloinject(*command.split()).stderr
    applied = project.apply("paper.toml", verify=False)
    assert "will run the new code" in applied.injection.warnings[0]
    assert applied.variant.warnings == project.status().warnings == []

    Path("copy_of_gate.py").write_text(EDITED)
    yoloinject("add", "copy_of_gate.py", *shlex.split(applied.injection.warnings[0].split("`")[1]), "--no-verify")
    Path("gate.py").write_text(GATE)
    yoloinject("add", "gate.py", "--no-verify")
    assert "sigmoid" in (checkout / "nn/modules/injected_gate.py").read_text()
    assert "tanh" in (checkout / "nn/modules/injected_gate_2.py").read_text()
