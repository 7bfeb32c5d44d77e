"""Make `freeze=` mean the same tensors in every model. The trainer goes by layer number, which a new layer shifts."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from ..transfer.alignment import align
from ..transfer.pairing import Classes
from ..transfer.rows import Row, read_rows

ALWAYS_FROZEN = ".dfl"  # the trainer's own rule, which goes by no number


def frozen_by_number(model: Any, freeze: object) -> list[str]:
    """Name the tensors that the trainer freezes when it is left to itself."""
    if isinstance(freeze, int):
        freeze = list(range(freeze))
    prefixes = [f"model.{layer}." for layer in freeze] if isinstance(freeze, list) else []
    names = (name for name in model.state_dict() if ALWAYS_FROZEN not in name)
    return [name for name in names if any(prefix in name for prefix in prefixes)]


def frozen_like(baseline: Any, model: Any, freeze: object, hosts: dict[str, str]) -> list[str]:
    """Name the tensors that a model shares with the baseline's frozen layers."""
    frozen = frozen_by_number(baseline, freeze)
    if not frozen or model.yaml == baseline.yaml:
        return frozen
    tensors = baseline.state_dict(keep_vars=True)
    held = {id(tensors[name]) for name in frozen}
    classes = Classes(hosts)
    with torch.no_grad():
        ours, theirs = read_rows(model), read_rows(baseline)
    places = align(classes, ours, theirs)
    pairs = [pair for at, its in places.items() for pair in classes.pair_rows(ours[at], theirs[its])]
    shared = {id(tensor) for tensor, partner in pairs if id(partner) in held}

    if _has_other_backbone(ours[0], theirs[0]):
        # One backbone stands for the other. No part of it stands for a part, so it is frozen whole or not at all.
        kept = [(at, its) for at, its in places.items() if at and its and _is_kept(ours[at], theirs[its])]
        at, its = min(kept, default=(len(ours), len(theirs)))  # SPPF, as a rule
        new, old = _backbone_tensors(ours[:at]), _backbone_tensors(theirs[:its])
        if old <= held:
            shared |= new
        elif old & held:
            return []
    return [name for name, tensor in model.state_dict(keep_vars=True).items() if id(tensor) in shared]


def _has_other_backbone(ours: Row, theirs: Row) -> bool:
    """A first layer that gives several maps is a whole backbone."""
    return not (ours.shape and theirs.shape) and ours.settings != theirs.settings


def _is_kept(ours: Row, theirs: Row) -> bool:
    """Leave aside the layers without tensors, such as those that pick one of a backbone's maps."""
    return bool(ours.layer.state_dict() and theirs.layer.state_dict())


def _backbone_tensors(rows: list[Row]) -> set[int]:
    return {id(tensor) for row in rows if row.in_backbone for tensor in row.layer.state_dict(keep_vars=True).values()}


def freeze_exactly(trainer: Any, names: list[str]) -> None:
    """Have the trainer freeze these tensors, in place of those that its `freeze` argument numbers."""
    freeze = getattr(trainer.args, "freeze", None)
    if not freeze:
        return
    frozen = set(names)
    parameters = [tensor for name, tensor in trainer.model.named_parameters() if name in frozen]
    norms = [
        module
        for name, module in trainer.model.named_modules()
        if isinstance(module, nn.BatchNorm2d) and f"{name}.running_mean" in frozen
    ]

    def hold_parameters(trainer: Any) -> None:
        trainer.args.freeze = freeze  # for the checkpoint's record
        for tensor in parameters:
            tensor.requires_grad = False

    def hold_statistics(trainer: Any) -> None:
        if hasattr(trainer, "freeze_layer_names"):  # older releases let a frozen layer's statistics move on
            for norm in norms:
                norm.eval()

    trainer.args.freeze = None
    trainer.add_callback("on_train_start", hold_parameters)  # any earlier, and the trainer would thaw them
    trainer.add_callback("on_train_batch_start", hold_statistics)
