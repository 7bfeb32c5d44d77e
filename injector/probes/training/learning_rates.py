"""Give every head the learning rate of the baseline's head.

Some releases' MuSGD triples the rate of each tensor that has both "23" and "cv3" in its name, meaning the class branch
of a head in layer 23. One inserted layer moves a head away from that number, and may move another block onto it.
"""

from __future__ import annotations

import copy
import inspect
import math
import re
from typing import Any, Iterator
from unittest import mock


def number_head_as(trainer: Any, number: int) -> None:
    """Let the trainer's own rules choose the rates, but show them the head under this number, and no other number."""
    layers = trainer.model.model
    build_optimizer = trainer.build_optimizer

    def renumbered(*args: Any, **kwargs: Any) -> Any:
        with _renumbered(layers, number):
            return build_optimizer(*args, **kwargs)

    trainer.build_optimizer = renumbered


def rates_depend_on_numbers(trainer: Any, model: Any, number: int, images: int) -> bool:
    """Tell whether the trainer, left to itself, gives any tensor another rate than `number_head_as` would."""
    left_alone = _rates(trainer, model, images)
    with _renumbered(model.model, number):
        return _rates(trainer, model, images) != left_alone


def _renumbered(layers: Any, head_number: int) -> Any:
    named_modules = layers.named_modules
    head = str(len(layers) - 1)

    def renamed(memo: Any = None, prefix: str = "", *more: Any, **options: Any) -> Iterator[tuple[str, Any]]:
        for name, module in named_modules(memo, "", *more, **options):
            layer, dot, rest = name.partition(".")
            # Outside the head, 23 becomes 2_3. The names stay distinct, as the trainer needs them to be.
            shown = f"{head_number}{dot}{rest}" if layer == head else re.sub(r"(?<=\d)(?=\d)", "_", name)
            yield ".".join(filter(None, (prefix, shown))), module

    return mock.patch.object(layers, "named_modules", renamed)


def _rates(trainer: Any, model: Any, images: int) -> dict[int, float]:
    arguments = trainer.args
    options = {"model": model, "name": arguments.optimizer}
    if "iterations" in inspect.signature(trainer.build_optimizer).parameters:  # `auto` chooses by them
        options["iterations"] = math.ceil(images / max(arguments.batch, arguments.nbs)) * arguments.epochs
    with mock.patch.object(trainer, "args", copy.copy(arguments)):  # newer releases replace `auto` with their choice
        groups = trainer.build_optimizer(**options).param_groups
    return {id(tensor): group["lr"] for group in groups for tensor in group["params"]}
