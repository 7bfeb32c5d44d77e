"""Real runs and checks that go wrong."""

from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from tests.study.tiny import ARGUMENTS, TINY
from tests.support.cli import refusal
from yoloinject import Project
from yoloinject.errors import Refusal
from yoloinject.probes.training.run import Monitor
from yoloinject.study.costs import Costs
from yoloinject.study.failures import cure
from yoloinject.study.preflight import usable_splits


def test_a_run_that_diverges_or_meets_other_data_or_code_fails_and_the_next_goes_on(checkout, dataset):
    Path("a.yaml").write_text(TINY, encoding="utf-8")
    Path("b.yaml").write_text(TINY.replace("True", "False"), encoding="utf-8")
    edits = [(dataset.parent / "labels" / "val" / "0.txt", "1 0.5 0.5 0.2 0.2\n"), (checkout / "utils" / "tal.py", "")]

    def meddle(step):
        if step.verb == "failed" and edits:
            file, text = edits.pop(0)
            file.write_text(text, encoding="ascii")

    arguments = {**ARGUMENTS, "optimizer": "SGD", "lr0": 1.0, "box": 1e300, "device": "cpu"}
    with patch("yoloinject.study.run.precheck", return_value={}), patch("yoloinject.study.run.measure_costs") as costs:
        costs.return_value = Costs(error="Boom")
        result = Project(checkout, progress=meddle).compare("a.yaml", "b.yaml", data=dataset, seeds=2, **arguments)

    errors = {(failure.model, failure.seed): failure.error for failure in result.summary.failures}
    assert errors["a", 0].startswith("Diverged: the loss became") and "in epoch 1" in errors["a", 0]
    assert errors["b", 0].startswith("Changed: the val split")
    assert errors["a", 1] == errors["b", 1] == "Changed: utils/tal.py changed"
    assert all((result.page.parent / failure.log).stat().st_size for failure in result.summary.failures)
    assert not result.ok and "Diverged" in result._repr_html_()
    assert "costs could not be measured: Boom" in repr(result)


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
        ({"test": {"usable": True, "hashes": "v"}}, "repeats another split"),
        (
            {"val": {"usable": False, "fault": "none of its images has a label"}},
            "val split of data.yaml cannot be used: none of",
        ),
    ],
)
def test_a_split_that_cannot_score_is_refused(splits, message):
    good = {"train": {"usable": True, "hashes": "t"}, "val": {"usable": True, "hashes": "v"}}
    with pytest.raises(Refusal, match=message):
        usable_splits(good | splits, "test", "data.yaml")
