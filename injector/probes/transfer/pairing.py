"""Pair the tensors of two layers. A tensor has a partner only where the classes agree along its whole path."""

from __future__ import annotations

from typing import Any, List, Tuple

import torch
from torch import nn

from ..target import load
from .own_backbone import is_own
from .rows import Row

Pairs = List[Tuple[torch.Tensor, torch.Tensor]]  # ours, theirs
# These are one function. Each has a Conv before its pools and one after them, under these names.
POOLING = {"SPP": ("cv1", "cv2"), "SPPF": ("cv1", "cv2"), "SPPELAN": ("cv1", "cv5")}
BOX_AND_CLASS_BRANCHES = ("cv2.", "cv3.", "one2one_cv2.", "one2one_cv3.")
TASK_BRANCHES = ("cv4.", "one2one_cv4.")  # under one name: masks, keypoints or angles


class Classes:
    def __init__(self, hosts: dict[str, str]) -> None:
        self.hosts = hosts

    def host(self, module: nn.Module) -> str | None:
        """Return the block that this is a variant of: an injected one, or a subclass or copy named like `C2f_Mine`."""
        name, *parents = _lineage(module) or [""]
        words = name.split("_")
        if "Bottleneck" in name and not type(module).__module__.endswith((".block", ".modules")):
            words.append("Bottleneck")  # a user's GatedBottleneck, but not ultralytics' GhostBottleneck
        for parent in parents:
            if parent == self.hosts.get(name) or parent in words:
                return parent
        if self.hosts.get(name) in POOLING:  # it need not derive from that block, nor be named after it
            return self.hosts[name]
        blocks = [word for word in words if word != name and isinstance(getattr(load("nn.tasks"), word, None), type)]
        return blocks[0] if blocks else None

    def role(self, module: nn.Module) -> str:
        return self.host(module) or type(module).__name__

    def alike(self, ours: nn.Module, theirs: nn.Module) -> bool:
        """Tell whether parts of the same name do the same job in both, as in a class and its subclass."""
        if _backbone_model(ours) != _backbone_model(theirs):
            return False
        our_role, their_role = self.role(ours), self.role(theirs)
        if getattr(ours, "starts_from", None) == their_role:
            return True
        if our_role in POOLING and their_role in POOLING:
            return True
        return our_role == their_role or our_role in _lineage(theirs) or their_role in _lineage(ours)

    def pair_rows(self, ours: Row, theirs: Row) -> Pairs:
        if ours.is_head and theirs.is_head:
            return self._pair_heads(ours.layer, theirs.layer)
        return [pair for blocks in zip(ours.blocks, theirs.blocks) for pair in self._pair(*blocks, in_variant=False)]

    def _pair_heads(self, ours: nn.Module, theirs: nn.Module) -> Pairs:
        """The heads of all tasks share their box and class branches, unless those read different towers."""
        pairs = self._pair_contents(ours, theirs, in_variant=False)
        barred: tuple[str, ...] = ()
        if not self.alike(ours, theirs):
            barred += TASK_BRANCHES
        if type(getattr(ours, "tower", None)).__name__ != type(getattr(theirs, "tower", None)).__name__:
            barred += BOX_AND_CLASS_BRANCHES
        else:
            for mine, its in zip(_shared_by_levels(ours), _shared_by_levels(theirs)):
                pairs += self._pair(mine, its, in_variant=False)
        unfit = {id(tensor) for name, tensor in ours.state_dict(keep_vars=True).items() if name.startswith(barred)}
        return [(mine, its) for mine, its in pairs if id(mine) not in unfit]

    def _pair(self, ours: Any, theirs: Any, *, in_variant: bool) -> Pairs:
        choices = [self._pair_contents(ours, theirs, in_variant=in_variant) if self.alike(ours, theirs) else []]
        if in_variant and _may_wrap(ours):
            choices.append(self._pair(ours[0], theirs, in_variant=True))
        if in_variant and _may_wrap(theirs):
            choices.append(self._pair(ours, theirs[0], in_variant=True))
        return max(choices, key=len)

    def _pair_contents(self, ours: nn.Module, theirs: nn.Module, *, in_variant: bool) -> Pairs:
        our_tensors, their_tensors = _own_tensors(ours), _own_tensors(theirs)
        own = [(tensor, their_tensors[name]) for name, tensor in our_tensors.items() if name in their_tensors]
        if any(mine.shape != its.shape for mine, its in own):
            own = []  # a bias is of no use without its weight

        in_variant = in_variant or bool(self.host(ours) or self.host(theirs))
        renamed = dict(zip(POOLING.get(self.role(ours), ()), POOLING.get(self.role(theirs), ())))
        partners = {name: theirs._modules.get(renamed.get(name, name)) for name in ours._modules}
        parts = {
            name: self._pair(part, partners[name], in_variant=in_variant)
            for name, part in ours._modules.items()
            if part is not None and partners[name] is not None
        }
        if "conv" in theirs._modules and not parts.get("conv"):
            parts.pop("bn", None)  # its statistics describe a convolution that stays behind
        return own + [pair for pairs in parts.values() for pair in pairs]


def _lineage(module: nn.Module) -> list[str]:
    """Name a module's class and its parents, without torch's own, from which unrelated blocks derive."""
    return [each.__name__ for each in type(module).__mro__[:-1] if not each.__module__.startswith("torch.")]


def _backbone_model(module: nn.Module) -> str | None:
    """Name the architecture inside a backbone's row. Unrelated ones share the names and shapes of some tensors."""
    if is_own(module):
        return str(module.name)
    config = getattr(getattr(module, "body", None), "pretrained_cfg", None)
    return config.get("architecture") if isinstance(config, dict) else None


def _shared_by_levels(head: Any) -> list[nn.Module]:
    """Return the convolutions that LSCD's first level lends to the others. Which level is first may have changed."""
    return list(dict.fromkeys(vars(part)["lent"][0] for part in head.modules() if "lent" in vars(part)))


def _may_wrap(module: nn.Module) -> bool:
    """A variant follows a part with attention by putting the two in a Sequential."""
    return type(module) is nn.Sequential and len(module) == 2


def _own_tensors(module: nn.Module) -> dict[str, torch.Tensor]:
    unsaved = getattr(module, "_non_persistent_buffers_set", ())
    held = {**module._parameters, **module._buffers}
    return {name: tensor for name, tensor in held.items() if tensor is not None and name not in unsaved}
