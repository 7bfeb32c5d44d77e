"""Real runs and surveys that go wrong."""

import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.study.tiny import ARGUMENTS, CONFIG, TINY
from tests.support.checkouts import copy_checkout
from tests.support.cli import refusal
from tests.support.drawings import draw_dataset
from yoloinject.errors import Refusal
from yoloinject.probes.training.run import Monitor
from yoloinject.study.failures import cure
from yoloinject.study.folder import locked_study
from yoloinject.study.local import Local
from yoloinject.study.schedule import missing_jobs, run_jobs
from yoloinject.study.survey import require_splits, survey


def test_a_run_that_diverges_or_meets_other_data_fails_and_the_next_goes_on(tmp_path):
    machine = Local(copy_checkout(tmp_path), Path(sys.executable), ["cpu"])
    data = draw_dataset(tmp_path / "drawings")
    shared = {"data": str(data), "arguments": {**ARGUMENTS, "optimizer": "SGD", "lr0": 1.0, "box": 1e300}}
    found = survey({"tiny": CONFIG}, {**shared, "weights": None}, "val", machine)
    other = draw_dataset(tmp_path / "relabelled")
    (other.parent / "labels" / "val" / "0.txt").write_text("1 0.5 0.5 0.2 0.2\n", encoding="ascii")

    with locked_study(tmp_path / "study") as study:
        study.admit(found.settings, found.models, {})
        first, second = missing_jobs(study, ["tiny"], 2, shared)
        run_jobs(study, [first, replace(second, request={**second.request, "data": str(other)})], machine)

    errors = {seed: run["error"] for seed, run in study.runs("tiny").items()}
    assert errors[0].startswith("Diverged: the loss became") and "in epoch 1" in errors[0]
    assert errors[1].startswith("Changed: the val split")
    assert (study.run_folder("tiny", 0) / "log.txt").stat().st_size


def test_a_run_whose_batch_was_halved_for_memory_is_not_compared(tmp_path):
    trainer = SimpleNamespace(batch_size=16, device=SimpleNamespace(type="cpu"), add_callback=lambda *_: None)
    monitor = Monitor(trainer, tmp_path / "progress")
    trainer.batch_size = 8
    with pytest.raises(MemoryError, match="batch=16") as caught:
        monitor.on_train_epoch_start(trainer)
    assert "lower batch" in cure(str(caught.value))


def test_a_faulty_model_is_refused_before_anything_is_written(checkout, dataset):
    Path("yolo11n-a.yaml").write_text(TINY, encoding="utf-8")
    Path("yolo11n-b.yaml").write_text(TINY.replace("C2f", "C2f_Absent"), encoding="utf-8")
    message = refusal("compare", "yolo11n-a.yaml", "yolo11n-b.yaml", "--data", dataset)
    assert "yolo11n-b: row 3 (C2f_Absent)" in message and "yolo11n-a" not in message
    assert not Path("study").exists()


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ({}, "has no test split"),
        ({"test": {"hash": "v"}}, "repeats another split"),
        ({"val": {"fault": "none of its images has a label"}}, "val split of data.yaml cannot be used: none of"),
    ],
)
def test_a_split_that_cannot_score_is_refused(splits, message):
    with pytest.raises(Refusal, match=message):
        require_splits({"train": {"hash": "t"}, "val": {"hash": "v"}, **splits}, "test", "data.yaml")
