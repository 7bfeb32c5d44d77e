"""Run in a checkout's own process: `use_own_losses.py ROOT DATA`. It trains with a user's loss, and then loses it."""

import json
import shutil
import sys
from pathlib import Path

root, data = sys.argv[1:]
sys.path.insert(0, root)

from ultralytics import YOLO  # noqa: E402

BRIEFLY = {"data": data, "imgsz": 64, "batch": 4, "workers": 0, "plots": False, "project": Path("runs").absolute()}
used = []


def note_losses(trainer):
    for model in (trainer.model, trainer.ema.ema):
        used.append([type(model.criterion.bbox_loss).__name__, type(model.criterion.bce).__name__])


model = YOLO("yolo11n-mixed.yaml")
model.add_callback("on_model_save", note_losses)
model.train(**BRIEFLY, epochs=1)
shutil.copy(model.trainer.best, "best.pt")

Path(root, "ultralytics/nn/modules/injected_my_iou.py").unlink()
del sys.modules["ultralytics.nn.modules.injected_my_iou"]
try:
    YOLO("best.pt").train(**BRIEFLY, epochs=1)
except ValueError as error:
    print(json.dumps({"used": used, "error": str(error)}))
