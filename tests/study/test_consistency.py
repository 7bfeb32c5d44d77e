import pytest
from msgspec.structs import replace

from tests.study.made_up import FINGERPRINTS, MODEL, SETTINGS, enter, made_up_study
from tests.support.checkouts import snapshot
from yoloinject.errors import Refusal
from yoloinject.study.folder import Study
from yoloinject.study.schedule import missing_runs

OTHER = "f" * 64
OTHER_BATCH = {"arguments": {**SETTINGS.arguments, "batch": 2}}


@pytest.mark.parametrize(
    ("settings", "fingerprints", "message"),
    [
        (OTHER_BATCH, {}, "arguments batch was 4, now 2"),
        ({"training_code": OTHER}, {}, "training code changed"),
        ({"weights": OTHER}, {}, "weights changed"),
        ({"versions": {"ultralytics": "8.5.0", "torch": "2.9.0"}}, {}, "ultralytics was 8.4.190, now 8.5.0"),
        ({"data": replace(SETTINGS.data, splits={"train": "b" * 64, "val": OTHER})}, {}, "data splits val changed"),
        ({}, {"labels": {"val": OTHER}}, "labels val changed"),
        ({}, {"arguments": {"distill_model": OTHER}}, "arguments distill_model changed"),
    ],
)
def test_changed_settings_are_refused_and_nothing_is_written(tmp_path, settings, fingerprints, message):
    made_up_study(tmp_path, {"base": [0.5]})
    before = snapshot(tmp_path)
    with pytest.raises(Refusal, match=message):
        enter(Study(tmp_path), {"new": MODEL}, replace(SETTINGS, **settings), replace(FINGERPRINTS, **fingerprints))
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("base", {"config": {"scale": "s"}}, "yaml scale was n, now s"),
        ("base", {"sources": {"nn/modules/injected_se.py": OTHER}}, "source of nn/modules/injected_se.py changed"),
        ("base", {"structure": OTHER}, "parse_model in nn/tasks.py now builds other layers"),
        ("base", {"frozen": OTHER}, "freeze now means other tensors"),
        ("base", {"packages": {"timm": "1.1"}}, "timm was 1.0, now 1.1. Put it back"),
        ("base", {"backbone_weights": OTHER}, "its backbone now starts from other weights"),
        ("Base", {}, "name was base, now Base"),  # one folder on Windows
    ],
)
def test_a_changed_model_is_refused(tmp_path, name, change, message):
    with pytest.raises(Refusal, match=message):
        enter(made_up_study(tmp_path, {"base": [0.5]}), {name: replace(MODEL, **change)})


def test_a_new_comment_in_a_yaml_changes_nothing(tmp_path):
    study = made_up_study(tmp_path, {"base": [0.5]})
    enter(study, {"base": replace(MODEL, yaml=OTHER)})
    assert missing_runs(study, ["base"], 1) == []


def test_settings_may_change_while_there_are_only_failures(tmp_path):
    settings = replace(SETTINGS, **OTHER_BATCH)
    enter(made_up_study(tmp_path, {"base": ["Diverged: nan"]}), {"base": MODEL}, settings)
    assert (Study(tmp_path).settings, Study(tmp_path).runs("base")) == (settings, {})
