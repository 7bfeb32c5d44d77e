"""Make the source's head line up with the variant's, before their parts are paired."""

from __future__ import annotations

import copy
from typing import Any

from torch import nn

from .rows import Row

NO_ROW = -2  # what the source's head reads for a level that it lacks

# Parts that are not divided by level. The prototypes are drawn from the first, and the others weigh each by its place.
OF_THE_FIRST_LEVEL = ("proto",)
OF_ALL_LEVELS = ("savpe", "sampling_offsets", "attention_weights")


def line_up(ours: Row, theirs: Row) -> None:
    if ours.input_sizes[:1] == theirs.input_sizes[:1]:
        _line_up_levels(ours, theirs, OF_ALL_LEVELS)
        _widen_class_branches(ours.layer, theirs.layer)
    else:  # our hidden channels follow another level, and are meant to differ
        _line_up_levels(ours, theirs, OF_THE_FIRST_LEVEL + OF_ALL_LEVELS)


def _line_up_levels(ours: Row, theirs: Row, outdated: tuple[str, ...]) -> None:
    """Order the source's branches by our inputs. With a P2 level added, branch 0 is no longer P3's."""
    sizes = theirs.input_sizes
    if ours.input_sizes == sizes:
        return
    levels = [sizes.index(size) if size in sizes else None for size in ours.input_sizes]
    for branches in _lists_by_level(theirs.layer, len(sizes)):
        lined_up = [nn.Identity() if level is None else branches[level] for level in levels]
        del branches[:]
        branches.extend(lined_up)
    for part in list(theirs.layer.modules()):
        for name in part._modules.keys() & outdated:
            setattr(part, name, nn.Identity())
    theirs.inputs = [NO_ROW if level is None else theirs.inputs[level] for level in levels]


def _lists_by_level(head: nn.Module, count: int) -> list[nn.ModuleList]:
    """Return the lists that have a member for each level. RT-DETR's `dec_` lists have one for each decoder layer."""
    parts = [part for name, part in head.named_children() if not name.startswith("dec_")]
    parts += [part for name, tower in head.named_children() if name.endswith("tower") for part in tower.children()]
    return [part for part in parts if isinstance(part, nn.ModuleList) and len(part) == count]


def _widen_class_branches(ours: nn.Module, theirs: nn.Module) -> None:
    """Give our class branches the source's hidden width, which fine-tuning leaves wider than a yaml builds it."""
    for name in ("cv3", "one2one_cv3"):
        mine, its = getattr(ours, name, None), getattr(theirs, name, None)
        if not isinstance(mine, nn.ModuleList) or not isinstance(its, nn.ModuleList):
            continue
        if _outline(mine) == _outline(its) and _shapes(mine) != _shapes(its):
            branches = copy.deepcopy(its).requires_grad_(True)
            for part in branches.modules():
                if isinstance(part, (nn.Conv2d, nn.BatchNorm2d)):
                    part.reset_parameters()  # the values arrive as all others do
            setattr(ours, name, branches)


def _outline(branches: nn.ModuleList) -> list[Any]:
    """Describe branches by all but their hidden width."""
    outline: list[Any] = [type(part) for part in branches.modules() if list(part.parameters())]
    for branch in branches:
        convolutions = [part for part in branch.modules() if isinstance(part, nn.Conv2d)]
        outline.append((convolutions[0].in_channels, convolutions[-1].out_channels) if convolutions else None)
    return outline


def _shapes(module: nn.Module) -> list[Any]:
    return [parameter.shape for parameter in module.parameters()]
