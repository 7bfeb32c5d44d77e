"""Set up the target's own trainer for a parsed yaml."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from ..messages import Config
from ..messages.training import Arguments
from ..models import kind_of
from ..target import load
from .label_cache import key_label_caches_by_content


def make_trainer(yaml_file: str, config: Config, arguments: Arguments, folder: Path) -> Any:
    """Return a trainer that holds a new model of exactly this config, and writes into `folder`."""
    kind = kind_of(config)
    key_label_caches_by_content()
    place = {"project": str(folder.parent), "name": folder.name, "exist_ok": True}
    overrides = {**arguments, **place, "model": yaml_file, "task": kind.task, "mode": "train"}
    trainer = kind.trainer_class(overrides=overrides)
    # Left with the path, ultralytics would take the scale from its name, and might open another file.
    trainer.model = new_model(trainer, config)
    return trainer


def new_model(trainer: Any, config: Config, weights: Any = None) -> Any:
    """Build a model with the data set's classes, channels and keypoints."""
    model = _get_model(trainer, config, weights)
    if weights is not None and trainer.args.task == "classify":
        model.load(weights)  # again, since some releases' trainers reset every layer after they have loaded it
    return model


def resets_weights(trainer: Any, model: Any) -> bool:
    """Tell whether the trainer, left to itself, throws away the weights that it is given."""
    loaded = _get_model(trainer, model.yaml, model)
    return not torch.equal(next(loaded.parameters()), next(model.parameters()))


def _get_model(trainer: Any, config: Config, weights: Any) -> Any:
    conv = load("nn.tasks").Conv
    # A yaml's `activation` stays set on the class, where it would shape the next model in this process.
    with mock.patch.object(conv, "default_act", conv.default_act):
        try:
            return trainer.get_model(cfg=copy.deepcopy(config), weights=weights, verbose=False)
        except KeyError as error:
            if error.args != ("yaml_file",):
                raise
        # The trainers of YOLO-World and YOLOE hand only this key to the model, which takes a config as well as a path.
        return trainer.get_model(cfg={"yaml_file": copy.deepcopy(config)}, weights=weights, verbose=False)


def plain_loader(trainer: Any, split: str) -> Any:
    """Load a split without augmentation, as the trainer does for validation."""
    return trainer.get_dataloader(trainer.data[split], batch_size=trainer.batch_size, rank=-1, mode="val")
