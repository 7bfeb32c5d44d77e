"""Run in a checkout's own process, with the real trainer: `train_with_a_loss.py ROOT JOB DATA`."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

root, job, data = sys.argv[1:]
sys.path.insert(0, root)

from ultralytics import YOLO  # noqa: E402

BRIEFLY = {
    "data": data,
    "imgsz": 64,
    "batch": 4,
    "nbs": 4,
    "workers": 0,
    "plots": False,
    "project": Path(job).absolute(),
}


def stock_weights():
    model = YOLO("yolo11n.yaml")
    model.train(**BRIEFLY, epochs=1, name="stock", val=False)
    tensors = model.trainer.model.state_dict().values()
    return hashlib.sha256(b"".join(each.numpy().tobytes() for each in tensors)).hexdigest()


def with_the_loss():
    used, means = [], {}

    def note_losses(trainer):
        for model in (trainer.model, trainer.ema.ema):
            used.append([type(model.criterion.bbox_loss).__name__, type(model.criterion.bce).__name__])

    def keep_and_stop(trainer):
        shutil.copy(trainer.last, "halfway.pt")
        means["saved"] = trainer.ema.ema.model[-1].wiou_mean.half()[0].item()
        raise KeyboardInterrupt

    first = YOLO("yolo11n-mine.yaml")
    first.add_callback("on_model_save", note_losses)
    first.add_callback("on_model_save", keep_and_stop)
    try:
        first.train(**BRIEFLY, epochs=2, name="mine")
    except KeyboardInterrupt:
        second = YOLO("halfway.pt")
    second.add_callback(
        "on_train_start", lambda trainer: means.update(resumed=trainer.model.model[-1].wiou_mean[0].item())
    )
    second.add_callback("on_model_save", note_losses)
    second.train(resume=True)
    return {"used": used, "means": means, "stored": YOLO(second.trainer.last).model.yaml["injected_loss"]}


def without_the_losses():
    errors = []
    for name in ("yolo11n-mine.yaml", "halfway.pt"):
        try:
            YOLO(name).train(**BRIEFLY, epochs=1, name="never")
        except KeyError as error:
            errors.append(repr(error))
    return {"errors": errors}


print(json.dumps({"stock": stock_weights(), **(with_the_loss() if job == "injected" else without_the_losses())}))
