"""Train one model with one seed, and score it. Local and Ray runs both come here."""

from __future__ import annotations

import math
import os
import platform
import time
from pathlib import Path
from typing import Any

import torch

from ..checkpoints import model_in, read_checkpoint
from ..messages.training import RunAnswer, RunRequest
from ..target import place
from . import fingerprints
from .exit_with_parent import exit_with_parent
from .freezing import freeze_exactly
from .learning_rates import number_head_as
from .scoring import metrics_among, score
from .seeding import seed_loaders
from .trainers import make_trainer, new_model, plain_loader


class Diverged(Exception):
    """The loss is no longer a number."""


class Changed(Exception):
    """The model or the data is not what the study recorded."""


def main(request: RunRequest) -> RunAnswer:
    exit_with_parent()
    started = time.monotonic()
    folder = place().folder
    # Older releases cannot read back their own checkpoints under torch 2.6's default, and find out only at the end.
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    seed_loaders()
    arguments = {**request["arguments"], "data": request["data"], "seed": request["seed"], "device": request["device"]}
    trainer = make_trainer(Path(request["yaml_file"]).name, request["config"], arguments, folder)
    _expect("the model", fingerprints.model_hashes(trainer.model), request["hashes"])
    if request["weights"]:
        trainer.model = new_model(trainer, request["config"], model_in(read_checkpoint(request["weights"])))
    trainer.model.yaml["yaml_file"] = request["yaml_file"]  # YOLO-World and YOLOE open it to train on from a checkpoint
    number_head_as(trainer, request["baseline_head"])
    freeze_exactly(trainer, request["frozen"])

    def expect_split(split: str, loader: Any) -> None:
        _expect(f"the {split} split", fingerprints.split_hashes(loader.dataset), request["splits"][split])

    monitor = Monitor(trainer, folder / "progress")
    trainer.add_callback("on_train_start", lambda _: expect_split("train", trainer.train_loader))
    trainer.add_callback("on_train_start", lambda _: expect_split("val", trainer.test_loader))
    trainer.train()

    scores = {"val": score(trainer, "val", plain_loader(trainer, "val"))}
    if "test" in request["splits"]:
        loader = plain_loader(trainer, "test")
        expect_split("test", loader)
        scores["test"] = score(trainer, "test", loader)
    on_gpu = trainer.device.type == "cuda"
    return {
        "scores": scores,
        "curve": list(monitor.epochs.values()),
        "seconds": round(time.monotonic() - started, 1),
        "device": torch.cuda.get_device_name(trainer.device) if on_gpu else trainer.device.type,
        "amp": bool(trainer.amp),
        "gpu_memory_mb": monitor.gpu_memory / 1e6 if on_gpu else None,
        "versions": {"python": platform.python_version(), "torch": str(torch.__version__)},
    }


def _expect(subject: str, found: object, recorded: object) -> None:
    if found != recorded:
        raise Changed(f"{subject} is not what the study recorded")


class Monitor:
    """Follow a trainer: publish its progress, keep its curve, and stop a run that can no longer be compared."""

    def __init__(self, trainer: Any, progress: Path) -> None:
        self.progress = progress
        self.batch_size = trainer.batch_size
        self.batches = self.gpu_memory = 0
        self.epochs: dict[int, dict[str, float]] = {}
        for event in ("on_train_epoch_start", "on_train_batch_end", "on_train_epoch_end", "on_fit_epoch_end"):
            trainer.add_callback(event, getattr(self, event))

    def on_train_epoch_start(self, trainer: Any) -> None:
        self.batches = 0
        if trainer.device.type == "cuda":  # so that neither the AMP check nor validation counts
            torch.cuda.reset_peak_memory_stats(trainer.device)
        if trainer.batch_size != self.batch_size:  # newer releases halve it and carry on
            raise MemoryError(f"out of memory at batch={self.batch_size}")

    def on_train_batch_end(self, trainer: Any) -> None:
        self.batches += 1
        if self.batches % 10 == 1:
            done = (trainer.epoch + self.batches / len(trainer.train_loader)) / trainer.epochs
            self.progress.write_text(f"{done:.6f}", encoding="ascii")

    def on_train_epoch_end(self, trainer: Any) -> None:
        if trainer.device.type == "cuda":
            self.gpu_memory = max(self.gpu_memory, torch.cuda.max_memory_allocated(trainer.device))
        loss = sum(trainer.label_loss_items(trainer.tloss).values())
        if not math.isfinite(loss):
            raise Diverged(f"the loss became {loss} in epoch {trainer.epoch + 1}")
        self.epochs[trainer.epoch] = {"loss": round(loss, 5)}

    def on_fit_epoch_end(self, trainer: Any) -> None:
        # This event comes once more for the best checkpoint, whose scores belong to no epoch.
        epoch = self.epochs.get(trainer.epoch, {})
        if trainer.args.val and list(epoch) == ["loss"]:
            epoch.update(metrics_among(trainer.metrics))
