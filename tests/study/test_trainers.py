"""The real trainers, made to treat every model alike."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.study.tiny import ARGUMENTS, CONFIG, TINY
from tests.support.checkouts import release
from tests.support.drawings import draw_dataset
from yoloinject import Project
from yoloinject.probes.models import build
from yoloinject.probes.training.freezing import freeze_exactly, frozen_by_number, frozen_like
from yoloinject.probes.training.learning_rates import rates_depend_on_numbers
from yoloinject.probes.training.trainers import make_trainer
from yoloinject.study.costs import Costs


def ask(version, question, data, folder):
    script = Path(__file__).with_name("in_a_release.py")
    subprocess.run([sys.executable, "-B", script, release(version), question, data], cwd=folder, check=True)
    return json.loads((folder / "answer.json").read_bytes())


def test_every_head_learns_like_the_baselines_and_no_other_layer_does(tmp_path, dataset):
    assert ask("8.4.0", "learning_rates", dataset, tmp_path) == {
        # What the trainer boosts by itself, what it boosts in a study, and whether the two differ.
        "23 like 23": [["23.cv3"], ["23.cv3"], False],
        "24 like 23": [["23.cv3"], ["24.cv3"], True],
        "124 like 23": [["123.cv3"], ["124.cv3"], True],
        "23 like 22": [["23.cv3"], [], True],
        "24 like 24": [["23.cv3"], [], True],
    }


@pytest.mark.parametrize("images", [8, 100_000])  # for which `auto` picks AdamW and MuSGD
def test_runs_are_not_blamed_where_the_trainer_finds_the_head_by_its_place(tmp_path, dataset, images):
    trainer = make_trainer("tiny.yaml", CONFIG, {"data": str(dataset), "device": "cpu"}, tmp_path / "run")
    assert not rates_depend_on_numbers(trainer, trainer.model, 23, images)


@pytest.mark.wide
def test_a_classifier_keeps_its_weights_and_is_scored_on_an_early_release(tmp_path):
    data = draw_dataset(tmp_path / "drawings", task="classify")
    trainer_resets, study_keeps, metrics = ask("8.0.58", "classifier_weights", data, tmp_path)
    assert trainer_resets and study_keeps
    assert metrics["accuracy_top5"] == 1  # there are only two classes


def with_a_new_layer():
    """Insert a Bottleneck as layer 2, so that the baseline's layers 2 and 3 become 3 and 4."""
    backbone = [*CONFIG["backbone"][:2], [-1, 1, "Bottleneck", [32]], *CONFIG["backbone"][2:]]
    return {**CONFIG, "backbone": backbone, "head": [[[4, 6], 1, "Detect", ["nc"]]]}


def layers(names, depth=1):
    return {".".join(name.split(".")[1 : 1 + depth]) for name in names}


@pytest.mark.parametrize(("freeze", "expected"), [(4, {"0", "1", "3", "4"}), ([0, 5], {"0", "6"}), (None, set())])
def test_freeze_counts_the_baselines_layers(freeze, expected):
    assert layers(frozen_like(build(CONFIG), build(with_a_new_layer()), freeze, {})) == expected


def test_freeze_may_name_a_part_of_a_layer():
    assert layers(frozen_like(build(CONFIG), build(with_a_new_layer()), ["6.cv2"], {}), 2) == {"7.cv2"}


def test_the_new_parts_of_a_frozen_layer_learn():
    deeper = {**CONFIG, "backbone": [*CONFIG["backbone"][:3], [-1, 2, "C2f", [64, True]], *CONFIG["backbone"][4:]]}
    frozen = frozen_like(build(CONFIG), build(deeper), [3], {})
    assert layers(frozen, 3) == {"3.cv1.conv", "3.cv1.bn", "3.m.0"}  # cv2 has more inputs now


@pytest.mark.wide
def test_an_rtdetr_head_is_frozen_like_a_baseline_that_has_another_trainer(checkout, dataset, monkeypatch):
    planned = []
    monkeypatch.setattr("yoloinject.study.run.precheck", lambda *_: {})
    monkeypatch.setattr("yoloinject.study.run.measure_costs", lambda *_: Costs())
    monkeypatch.setattr("yoloinject.study.run.train", lambda study, runs, *_: planned.extend(runs))
    Path("yolo11n-tiny.yaml").write_text(TINY, encoding="utf-8")
    Project(checkout).compare(base="yolo11n-tiny.yaml", head="rtdetr", data=dataset, seeds=1, imgsz=128, freeze=2)
    assert [layers(run.request["frozen"]) for run in planned] == [{"0", "1"}] * 2


def test_the_trainer_changes_no_frozen_tensor_and_trains_the_new_layer(tmp_path, dataset):
    arguments = {**ARGUMENTS, "data": str(dataset), "device": "cpu", "freeze": 4, "nbs": 4, "val": False}
    trainer = make_trainer("tiny.yaml", with_a_new_layer(), arguments, tmp_path / "run")
    assert layers(frozen_by_number(trainer.model, 4)) == {"0", "1", "2", "3"}  # the fault
    freeze_exactly(trainer, frozen_like(build(CONFIG), trainer.model, 4, {}))
    before = {name: tensor.clone() for name, tensor in trainer.model.state_dict().items()}
    trainer.train()
    moved = [name for name, tensor in trainer.model.state_dict().items() if not torch.equal(tensor, before[name])]
    assert layers(moved) == layers(name for name in moved if name.endswith("conv.weight")) == {"2", "5", "6", "7"}
