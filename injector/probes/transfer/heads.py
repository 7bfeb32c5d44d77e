"""Make the source's head line up with the variant's, before their parts are paired."""

from __future__ import annotations

import copy
from typing import Any

from torch import nn

from .rows import Row


def line_up_levels(ours: Row, theirs: Row) -> None:
    """Order the source's branches by our inputs. With a P2 level added, branch 0 is no longer P3's."""
    sizes = theirs.input_sizes
    if ours.input_sizes == sizes:
        return
    levels = [sizes.index(size) if size in sizes else None for size in ours.input_sizes]
    for name, branches in list(theirs.layer.named_children()):
        if isinstance(branches, nn.ModuleList) and len(branches) == len(sizes):
            setattr(theirs.layer, name, nn.ModuleList(nn.Identity() if at is None else branches[at] for at in levels))
    theirs.inputs = [-2 if at is None else theirs.inputs[at] for at in levels]


def keep_class_branches(ours: Any, theirs: Any) -> None:
    """Take over class branches that fine-tuning has left wider than their own yaml builds them."""
    for name in ("cv3", "one2one_cv3"):
        mine, its = getattr(ours, name, None), getattr(theirs, name, None)
        if isinstance(mine, nn.ModuleList) and isinstance(its, nn.ModuleList) and _outline(mine) == _outline(its):
            setattr(ours, name, copy.deepcopy(its).requires_grad_(True))


def _outline(branches: nn.ModuleList) -> list[Any]:
    """Describe branches by all but their hidden width."""
    convolutions = [[each for each in branch.modules() if isinstance(each, nn.Conv2d)] for branch in branches]
    ends = [found and (found[0].in_channels, found[-1].out_channels) for found in convolutions]
    return [ends, [type(each) for each in branches.modules() if list(each.parameters())]]
