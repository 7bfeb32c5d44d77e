"""A step with each optimizer that `optimizer=auto` may pick, as the target's own trainer builds it."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import sys
import types
from typing import Any, Iterator

import torch

from ..messages import Config
from ..target import describe
from .faults import Fault, listed
from .trainer import bare_trainer, without_a_data_set

RUN_LENGTHS = (100, 1_000_000)  # in iterations, by which `auto` chooses
COMPILER = "torch._dynamo"


def optimizer_steps(model: Any, config: Config) -> list[Fault]:
    """`model` holds the gradients of a training step, and is used up."""
    with _without_the_compiler():
        return list(_faults(model, config))


def _faults(model: Any, config: Config) -> Iterator[Fault]:
    gradients = {weight: weight.grad for weight in model.parameters() if weight.grad is not None and weight.numel()}
    for weight in model.parameters():
        weight.grad = None
    for optimizer in _default_optimizers(model, config):
        held = {weight for group in optimizer.param_groups for weight in group["params"]}
        for row, layer in enumerate(model.model):
            weights = {name: weight for name, weight in layer.named_parameters() if weight in gradients}
            if left_out := [name for name, weight in weights.items() if weight not in held]:
                yield Fault("not trained", row, listed(left_out))
            for name in _one_of_each_form(weights):
                if error := _step(optimizer, weights[name], gradients[weights[name]]):
                    yield _fault(optimizer, row, name, weights[name], error)
                    break


def _default_optimizers(model: Any, config: Config) -> list[Any]:
    trainer = bare_trainer(model, config)
    name = trainer.args.optimizer  # `auto`, in the releases that have it
    with without_a_data_set(trainer):
        if "iterations" not in inspect.signature(trainer.build_optimizer).parameters:
            return [trainer.build_optimizer(model=model, name=name)]
        built = [trainer.build_optimizer(model=model, name=name, iterations=length) for length in RUN_LENGTHS]
    return list({type(optimizer): optimizer for optimizer in built}.values())


def _one_of_each_form(weights: dict[str, torch.Tensor]) -> list[str]:
    """Name the smallest weight with each number of axes. On a CPU, Muon takes minutes over all of a large model."""
    largest_first = sorted(weights, key=lambda name: -weights[name].numel())
    return list({(weights[name].dim(), weights[name].is_contiguous()): name for name in largest_first}.values())


def _step(optimizer: Any, weight: torch.Tensor, gradient: torch.Tensor) -> Exception | None:
    """Update one weight. An optimizer skips those that have no gradient."""
    weight.grad = gradient
    groups = optimizer.param_groups
    # torch 1.8's Adam and AdamW fail on a group in which nothing has a gradient.
    optimizer.param_groups = [group for group in groups if any(weight is each for each in group["params"])]
    try:
        optimizer.step()
    except Exception as error:
        return error
    finally:
        weight.grad, optimizer.param_groups = None, groups
    return None


def _fault(optimizer: Any, row: int, name: str, weight: torch.Tensor, error: Exception) -> Fault:
    muon_groups = (group for group in optimizer.param_groups if group.get("use_muon"))
    goes_to_muon = any(weight is each for group in muon_groups for each in group["params"])
    if goes_to_muon and weight.dim() not in (2, 4):
        return Fault("muon", row, f"its {weight.dim()}-D weight {name}")
    return Fault("optimizer", row, f"{type(optimizer).__name__} raises {describe(error)} on its {name}")


@contextlib.contextmanager
def _without_the_compiler() -> Iterator[None]:
    """torch's optimizers import its compiler, which takes seconds, only to switch it off. Stand in for just that."""
    stand_in = types.ModuleType(COMPILER)

    def withdraw() -> None:
        if sys.modules.get(COMPILER) is stand_in:
            del sys.modules[COMPILER]

    def from_the_real_one(name: str) -> Any:
        withdraw()
        return getattr(importlib.import_module(COMPILER), name)

    vars(stand_in).update(
        disable=lambda function, *_, **__: function, graph_break=lambda: None, __getattr__=from_the_real_one
    )
    if importlib.util.find_spec(COMPILER):
        sys.modules.setdefault(COMPILER, stand_in)
    try:
        yield
    finally:
        withdraw()
