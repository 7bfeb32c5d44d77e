"""Have timm fetch a model's pretrained weights. This probe is online, so it must never import ultralytics."""

from __future__ import annotations

import importlib
from pathlib import Path

import torch

from .messages.backbone import DownloadRequest


def main(request: DownloadRequest) -> None:
    timm = importlib.import_module("timm")
    if not timm.is_model(request["name"]):  # it would fetch a name such as hf-hub:someone/model too
        raise ValueError(f"timm {timm.__version__} has no model {request['name']!r}")
    model = timm.create_model(request["name"], pretrained=True)
    with Path(request["output"]).open("wb") as file:
        torch.save(model.state_dict(), file)
