"""A real study of a recipe that brings a timm backbone, against a pretrained baseline."""

import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import timm
from safetensors.torch import save_file

from tests.study.tiny import ARGUMENTS, CONFIG, TINY
from tests.support import backbones
from tests.support.drawings import draw_dataset
from yoloinject import Project, Refusal
from yoloinject.probe_process import environment
from yoloinject.probes.checkpoints import write_checkpoint
from yoloinject.probes.models import build
from yoloinject.study.backbone_weights import named_files
from yoloinject.study.costs import Costs

RECIPE = f'base = "yolo11s-tiny.yaml"\n[[step]]\nname = "骨干"\nbackbone = "{backbones.TINY}"\n'


def no_findings(models, *_):
    return {model.name: [] for model in models}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("timm")
    (home / "yolo11s-tiny.yaml").write_text(TINY, encoding="utf-8")
    (home / "paper.toml").write_text(RECIPE, encoding="utf-8")
    write_checkpoint(build(CONFIG), home / "source.pt")
    save_file(timm.create_model(backbones.TINY).state_dict(), home / "model.safetensors")
    return home


@pytest.fixture(scope="module")
def compare(home, stocked):
    data = draw_dataset(home / "drawings", val=2)

    def compared(**changes):
        options = {**ARGUMENTS, "epochs": 1, "nbs": 4, "freeze": 6, "seeds": 1, "device": "cpu", "out": home / "study"}
        options |= {"source": home / "source.pt", "backbone_weights": home / "model.safetensors", **changes}
        # To save time: these two steps have no say in the weights.
        with patch.multiple("yoloinject.study.run", precheck=no_findings, measure_costs=lambda *_: Costs()):
            return Project(stocked).compare(home / "paper.toml", data=data, **options)

    return compared


@pytest.mark.wide
def test_the_backbone_starts_from_timms_weights_and_is_frozen_like_the_baselines(compare, home, stocked):
    summary = compare().summary
    assert [(row.label, row.steps) for row in summary.rows] == [("yolo11s-tiny", ()), ("+ 骨干", ("骨干",))]
    assert any(note.startswith("+ 骨干: its backbone starts from its own weights") for note in summary.notes)
    assert not any("freeze=" in note for note in summary.notes)
    name = summary.rows[1].model
    script = (
        "import sys, torch, safetensors.torch as files; "
        "ours = torch.load(sys.argv[1], weights_only=False)['model'].model[0].body.state_dict(); "
        "timms = files.load_file(sys.argv[2]); "
        "assert ours and all((ours[key] - timms[key]).abs().max() < 1e-3 for key in ours if 'batches' not in key)"
    )
    best = home / "study" / "runs" / name / "seed-0" / "weights" / "best.pt"
    subprocess.run(
        [sys.executable, "-c", script, best, home / "model.safetensors"], env=environment(stocked), check=True
    )
    base, variant = json.loads((home / "study" / "study.json").read_bytes())["models"].values()
    assert (base["packages"], variant["packages"]) == ({}, {"timm": timm.__version__})
    assert "backbone_weights" in variant and "backbone_weights" not in base


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backbone_weights": ()}, "would start untrained. Leave out --from.* add --backbone-weights download"),
        ({"source": None}, "yolo11s-tiny would start from scratch"),
        ({"freeze": 3}, "freeze must include all the layers that it replaces"),
    ],
)
def test_an_unequal_start_is_refused(compare, tmp_path, changes, message):
    with pytest.raises(Refusal, match=message):
        compare(out=tmp_path / "study", **changes)
    assert not (tmp_path / "study").exists()


def test_each_of_several_backbones_gets_its_own_file():
    assert named_files(["download", "b=实验/b=1.pth"], ["a", "b"]) == {"a": None, "b": Path("实验/b=1.pth")}
    with pytest.raises(Refusal, match="which backbone"):
        named_files(["b.pth"], ["a", "b"])
    with pytest.raises(Refusal, match="no weights are given for a"):
        named_files(["b=b.pth"], ["a", "b"])
