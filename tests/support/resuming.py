"""Train some models briefly in one process, with an interruption."""

import json
import subprocess
import sys

from yoloinject.probe_process import environment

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


def resumed_epochs(package, paths, dataset, folder):
    """Return each epoch that ran after resuming, as its number and whether its loss was finite."""
    command = [sys.executable, "-c", TRAIN_AND_RESUME, dataset, folder, *paths]
    result = subprocess.run(command, cwd=package.parent, env=environment(package), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return json.loads(result.stdout.splitlines()[-1])
