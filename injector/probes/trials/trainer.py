"""The target's own trainer and loss, on one made-up image instead of a data set."""

from __future__ import annotations

import contextlib
import copy
import sys
from typing import Any, Dict, Iterator

import torch

from ..messages import Config
from ..models import kind_of
from ..target import describe, load
from ..tensors import tensors_in
from .faults import Untestable

BOX = [0.5, 0.5, 0.8, 0.7]  # so large that it holds anchors of every level
TEXT_WIDTH = 512  # of the text encoders that ultralytics uses


def bare_trainer(model: Any, config: Config) -> Any:
    """Return the model's trainer, with the default settings. Its constructor is skipped, since it reads a data set."""
    try:
        trainer_class = kind_of(config).trainer_class
        if isinstance(trainer_class, str):  # such as yolo.TYPE.detect.DetectionTrainer, in the first releases
            module, _, name = trainer_class.replace("TYPE", "v8").rpartition(".")
            trainer_class = getattr(load(module), name)
        trainer = object.__new__(trainer_class)
        trainer.args = _default_settings(trainer_class)
    except Exception as error:
        raise Untestable(f"this model's trainer cannot be set up: {describe(error)}") from error
    classes = model.yaml["nc"]
    trainer.model, trainer.device, trainer.data = model, torch.device("cpu"), {"nc": classes}
    model.args, model.nc = trainer.args, classes
    return trainer


@contextlib.contextmanager
def without_a_data_set(trainer: Any) -> Iterator[None]:
    """Do not blame the model where a fork's trainer misses something that its constructor sets."""
    try:
        yield
    except AttributeError as error:
        if f"'{type(trainer).__name__}' object" in str(error):
            raise Untestable(f"this trainer needs a data set: {describe(error)}") from error
        raise


def loss_and_terms(model: Any, config: Config, images: torch.Tensor) -> tuple[torch.Tensor, list[float]]:
    """Run the model on one labelled image. Return the loss as the trainer gets it, and the terms that it logs."""
    trainer = bare_trainer(model, config)
    batch = _labelled(model, kind_of(config).task, images)
    with without_a_data_set(trainer):
        # The first releases keep the loss in the trainer.
        found = model(batch) if hasattr(model, "loss") else trainer.criterion(model(images), batch)
    return found[0].sum(), [term for each in tensors_in(found[1]) for term in each.flatten().tolist()]


def _default_settings(trainer_class: Any) -> Any:
    base = next(each for each in reversed(trainer_class.__mro__) if hasattr(each, "build_optimizer"))
    names = vars(sys.modules[base.__module__])
    if "DEFAULT_CFG" in names:
        return copy.deepcopy(names["DEFAULT_CFG"])
    return names["get_config"](names["DEFAULT_CONFIG"])


class _Batch(Dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise Untestable(f"it needs {key!r} in each batch, which `check` cannot make up")


def _labelled(model: Any, task: str, images: torch.Tensor) -> _Batch:
    """Label the image with one object of class 0, in the form that the task's data loader gives."""
    if task == "classify":
        return _Batch(img=images, cls=torch.zeros(1, dtype=torch.long))
    height, width = images.shape[2:]
    mask = torch.zeros(1, height // 4, width // 4)
    mask[:, 3:-3, 3:-3] = 1
    batch = _Batch(
        img=images,
        resized_shape=[(height, width)],
        batch_idx=torch.zeros(1),
        cls=torch.zeros(1, 1),
        bboxes=torch.tensor([[*BOX, 0.1] if task == "obb" else BOX]),
        masks=mask,
        sem_masks=torch.zeros_like(mask),
        semantic_mask=torch.zeros(1, height, width, dtype=torch.long),
        depth=1 + torch.rand(1, height, width),
        txt_feats=torch.nn.functional.normalize(torch.randn(1, model.nc, TEXT_WIDTH), dim=-1),
    )
    if kpt_shape := getattr(model.model[-1], "kpt_shape", None):
        points = 0.3 + 0.4 * torch.rand(1, kpt_shape[0], 2)
        visible = torch.full((1, kpt_shape[0], 1), 2.0)
        batch["keypoints"] = torch.cat([points, visible], -1)
    return batch
