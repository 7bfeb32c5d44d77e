import json
import shutil
from pathlib import Path

import pytest

from tests.study.made_up import MODEL, enter, made_up_study
from yoloinject.errors import Refusal
from yoloinject.study.costs import Costs
from yoloinject.study.folder import Study, locked_study
from yoloinject.study.layout import Layout
from yoloinject.study.reports import write_reports
from yoloinject.study.schedule import missing_runs
from yoloinject.study.summary import summarise


def test_a_study_of_format_1_still_opens(tmp_path):
    """The stored study is a real one, cut down. Never write it again: add another for a new format."""
    study = Study(shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "study"))
    models = list(study.models)
    assert missing_runs(study, models, 2) == []
    summary = summarise(study, Layout.of(models), 2, "val", Costs())
    stored = [json.loads(path.read_bytes()) for path in sorted(study.folder.glob("runs/yolo11n/*/result.json"))]
    expected = [100 * run["scores"]["val"]["metrics"]["mAP50-95(B)"] for run in stored]
    assert summary.results[0].scores[summary.headline].values == expected
    assert "Platelets" in write_reports(study, summary).read_text(encoding="utf-8")


def test_only_missing_runs_and_passing_failures_are_trained(tmp_path):
    study = made_up_study(tmp_path, {"base": [0.5, "RuntimeError: CUDA out of memory"], "a": ["Diverged: nan"]})
    enter(study, {"b": MODEL})
    assert missing_runs(study, ["base", "a", "b"], 2) == [("b", 0), ("base", 1), ("a", 1), ("b", 1)]


def test_a_result_of_the_wrong_shape_is_named(tmp_path):
    study = made_up_study(tmp_path, {"base": [0.5]})
    (study.run_folder("base", 0) / "result.json").write_text('{"seed": 0, "scores": 5}', encoding="ascii")
    with pytest.raises(Refusal, match=r"result.json is damaged: .*scores.* Delete its folder"):
        study.runs("base")


def test_a_retried_run_replaces_its_failure(tmp_path):
    made_up_study(tmp_path, {"base": ["MemoryError"]})
    assert list(made_up_study(tmp_path, {"base": [0.5]}).scored_runs("base")) == [0]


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


def test_a_report_that_is_open_in_excel_is_named(tmp_path, monkeypatch):
    def as_on_windows(new, old):
        raise PermissionError(13, "Access is denied", str(new), 5, str(old))

    study = made_up_study(tmp_path, {"base": [0.5]})
    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(Refusal, match=r"table\.csv cannot be replaced\. Close it"):
        study.write("table.csv", b"")
    assert not list(study.folder.glob("*.new"))
