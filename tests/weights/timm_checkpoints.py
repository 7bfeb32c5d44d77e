"""Look into checkpoints with a timm backbone: `python timm_checkpoints.py JOB ...`, beside a checkout."""

import sys

import timm
import torch
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel


def source(yaml):
    model = DetectionModel(yaml, verbose=False)
    for tensor in model.state_dict().values():
        tensor += (0.01 * torch.rand(tensor.shape)).to(tensor.dtype)
    torch.save({"model": model}, "base.pt")


def assert_timms_own(layer, name, **loading):
    theirs = timm.create_model(name, pretrained=True, features_only=True, **loading).eval()
    settings = timm.data.resolve_model_data_config(theirs)
    mean, std = (torch.tensor(settings[key]).view(3, 1, 1) for key in ("mean", "std"))
    image = torch.rand(1, 3, 64, 96)
    torch.testing.assert_close(layer.eval()(image), theirs((image - mean) / std)[-3:], rtol=0, atol=0)


def features(checkpoint, name):
    assert_timms_own(YOLO(checkpoint).model.model[0], name)


class Interrupted(Exception):
    pass


def train(checkpoint, name, file, data):
    """The trainer's own model must start from both sources, and a training must resume after its first epoch."""

    def compare(trainer):
        assert_timms_own(trainer.model.model[0], name, pretrained_cfg_overlay={"file": file})
        theirs, ours = YOLO("base.pt").model.model[10], trainer.model.model[5]
        assert all(map(torch.equal, theirs.state_dict().values(), ours.state_dict().values()))

    def interrupt(trainer):
        raise Interrupted

    model = YOLO(checkpoint)
    model.add_callback("on_train_start", compare)
    model.add_callback("on_model_save", interrupt)
    try:
        model.train(data=data, epochs=2, imgsz=64, batch=4, nbs=4, workers=0, amp=False, plots=False, project="runs")
    except Interrupted:
        resumed = YOLO(model.trainer.last)
    resumed.train(resume=True)
    assert (resumed.trainer.start_epoch, resumed.trainer.epoch) == (1, 1)
    before, after = (next(YOLO(each).model.model[0].parameters()) for each in (checkpoint, resumed.trainer.last))
    assert not torch.equal(before.half(), after.half())


globals()[sys.argv[1]](*sys.argv[2:])
