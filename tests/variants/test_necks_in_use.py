"""Every neck through what a user does with a model: check, export, train and resume."""

import json
import subprocess
import sys

import pytest

from yoloinject import Project
from yoloinject.catalogue.entries import all_entries
from yoloinject.probe_process import environment

NECKS = [entry.key for entry in all_entries() if entry.manifest.neck]
# Stops each training after its first epoch, resumes it, and prints which epochs ran.
TRAIN_AND_RESUME = """
import json, sys
from ultralytics import YOLO

data, project, *paths = sys.argv[1:]
epochs = []

def stop(trainer):
    raise KeyboardInterrupt

for number, path in enumerate(paths):
    model = YOLO(path)
    model.add_callback("on_model_save", stop)
    try:
        model.train(data=data, epochs=2, imgsz=64, batch=4, workers=0, plots=False, val=False, device="cpu",
                    project=project, name=str(number))
    except KeyboardInterrupt:
        model = YOLO(model.trainer.last)
    model.add_callback("on_train_epoch_end", lambda each: epochs.append([each.epoch, bool(each.loss.isfinite())]))
    model.train(resume=True)
print(json.dumps(epochs))
"""


@pytest.fixture(scope="module")
def yamls(stocked, tmp_path_factory):
    folder, project = tmp_path_factory.mktemp("necks"), Project(stocked)
    settings = {"gfpn": {"block": "CSPStage"}}
    return [
        project.yaml(base="yolo11n", neck=neck, set=settings.get(neck, {}), output=folder / f"yolo11n-{neck}.yaml").path
        for neck in NECKS
    ]


def test_check_finds_nothing_and_onnx_gives_the_same_output(stocked, yamls):
    result = Project(stocked).check(*yamls, onnx=True, cost=False, imgsz=64)
    assert result.findings == []
    for model in result.models:
        assert {"onnx", "fuse"} <= {word.lower() for each in model.report.passed for word in each.split()}


def test_each_neck_trains_and_resumes(stocked, yamls, dataset, tmp_path):
    command = [sys.executable, "-c", TRAIN_AND_RESUME, dataset, tmp_path, *yamls]
    result = subprocess.run(command, cwd=stocked.parent, env=environment(stocked), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    assert json.loads(result.stdout.splitlines()[-1]) == [[1, True]] * len(NECKS)
