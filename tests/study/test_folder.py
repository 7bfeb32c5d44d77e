import json
import shutil
from pathlib import Path

import pytest

from tests.study.made_up import MODEL, SETTINGS, made_up_study
from tests.support.checkouts import snapshot
from yoloinject.errors import Refusal
from yoloinject.study.folder import Study, locked_study
from yoloinject.study.reports import write_reports
from yoloinject.study.schedule import missing_jobs
from yoloinject.study.summary import summarise

OTHER_BATCH = {**SETTINGS, "arguments": {**SETTINGS["arguments"], "batch": 2}}


def test_a_study_of_format_1_still_opens(tmp_path):
    """The stored study is a real one, cut down. Never write it again: add another for a new format."""
    study = Study(shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "study"))
    models = list(study.models)
    assert missing_jobs(study, models, 2, {}) == []
    summary = summarise(study, models, 2, "val", {}, "")
    stored = [json.loads(path.read_bytes()) for path in sorted(study.folder.glob("runs/yolo11n/*/result.json"))]
    expected = [100 * run["scores"]["val"]["metrics"]["mAP50-95(B)"] for run in stored]
    assert summary.results[0].scores[summary.headline].values == expected
    assert "Platelets" in write_reports(study, summary).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (OTHER_BATCH, "arguments batch was 4, now 2"),
        ({"training code": "f" * 64}, "training code changed"),
        ({"weights": "f" * 64}, "weights changed"),
        ({"versions": {"ultralytics": "8.5.0", "torch": "2.9.0"}}, "ultralytics was 8.4.190, now 8.5.0"),
        ({"data": {**SETTINGS["data"], "splits": {"train": "b" * 64, "val": "f" * 64}}}, "data splits val changed"),
    ],
)
def test_changed_settings_are_refused_and_nothing_is_written(tmp_path, change, message):
    made_up_study(tmp_path, {"base": [0.5]})
    before = snapshot(tmp_path)
    with pytest.raises(Refusal, match=message):
        Study(tmp_path).admit({**SETTINGS, **change}, {"new": MODEL}, {"new": b""})
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("base", {"config": {"scale": "s"}}, "yaml scale was n, now s"),
        ("base", {"sources": {"nn/modules/injected_se.py": "f" * 64}}, "source of nn/modules/injected_se.py changed"),
        ("Base", {}, "name was base, now Base"),  # one folder on Windows
    ],
)
def test_a_changed_model_is_refused(tmp_path, name, change, message):
    with pytest.raises(Refusal, match=message):
        made_up_study(tmp_path, {"base": [0.5]}).admit(SETTINGS, {name: {**MODEL, **change}}, {})


def test_a_new_comment_in_a_yaml_changes_nothing(tmp_path):
    study = made_up_study(tmp_path, {"base": [0.5]})
    study.admit(SETTINGS, {"base": {**MODEL, "yaml": "f" * 64}}, {})
    assert missing_jobs(study, ["base"], 1, {}) == []


def test_settings_may_change_while_there_are_only_failures(tmp_path):
    made_up_study(tmp_path, {"base": ["Diverged: nan"]}).admit(OTHER_BATCH, {"base": MODEL}, {})
    assert (Study(tmp_path).settings, Study(tmp_path).runs("base")) == (OTHER_BATCH, {})


def test_only_missing_runs_and_passing_failures_are_trained(tmp_path):
    study = made_up_study(tmp_path, {"base": [0.5, "RuntimeError: CUDA out of memory"], "a": ["Diverged: nan"]})
    study.admit(SETTINGS, {"b": MODEL}, {})
    jobs = [(job.model, job.seed) for job in missing_jobs(study, ["base", "a", "b"], 2, {})]
    assert jobs == [("b", 0), ("base", 1), ("a", 1), ("b", 1)]


def test_a_retried_run_replaces_its_failure(tmp_path):
    made_up_study(tmp_path, {"base": ["MemoryError"]})
    assert "scores" in made_up_study(tmp_path, {"base": [0.5]}).runs("base")[0]


def test_a_copied_run_is_not_another_seed(tmp_path):
    study = made_up_study(tmp_path, {"base": [0.5]})
    shutil.copytree(study.run_folder("base", 0), study.run_folder("base", 1))
    assert list(study.runs("base")) == [0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("thesis.docx", "", "is not a study"),
        ("study.json", '{"format": 2}', "Upgrade yoloinject"),
        ("study.json", '{"form', "damaged"),
    ],
)
def test_a_folder_that_is_something_else_is_left_alone(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(Refusal, match=message), locked_study(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == [name]
