"""Pair the parts of two layers. A tensor has a partner only where the classes agree along its whole path."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn


@dataclass
class Pairing:
    tensors: list[tuple[torch.Tensor, torch.Tensor]] = field(default_factory=list)  # ours, theirs
    # A part of ours that only one side follows with a reordering module, and whether that side is ours.
    shuffled: list[tuple[nn.Module, bool]] = field(default_factory=list)

    def __iadd__(self, other: Pairing) -> Pairing:
        self.tensors += other.tensors
        self.shuffled += other.shuffled
        return self


class Classes:
    def __init__(self, hosts: dict[str, str], reordering: list[str]) -> None:
        self.hosts, self.reordering = hosts, reordering

    def host(self, module: nn.Module) -> str | None:
        """Return the block that this is a variant of: an injected one, or a subclass named like `C2f_Mine`."""
        name = type(module).__name__
        parents = (parent.__name__ for parent in type(module).__mro__[1:])
        return next((each for each in parents if each == self.hosts.get(name) or each in name.split("_")), None)

    def role(self, module: nn.Module) -> str:
        return self.host(module) or type(module).__name__

    def reorders(self, module: nn.Module | None) -> bool:
        return type(module).__name__ in self.reordering

    def pair(self, ours: Any, theirs: Any, in_variant: bool = False) -> Pairing:
        choices = [self._pair_alike(ours, theirs, in_variant)]
        # A variant follows a part with attention by wrapping the two in a Sequential.
        for wrapper, is_ours in ((ours, True), (theirs, False)):
            if in_variant and type(wrapper) is nn.Sequential and len(wrapper) == 2:
                part, other = (ours[0], theirs) if is_ours else (ours, theirs[0])
                choices.append(self.pair(part, other, in_variant))
                choices[-1].shuffled += [(part, is_ours)] if self.reorders(wrapper[1]) else []
        return max(choices, key=lambda choice: (len(choice.tensors), len(choice.shuffled)))

    def _pair_alike(self, ours: Any, theirs: Any, in_variant: bool) -> Pairing:
        if self.role(ours) != self.role(theirs):
            return Pairing()
        own, other = _own_tensors(ours), _own_tensors(theirs)
        shared = [(own[name], other[name]) for name in own if name in other]
        found = Pairing(shared if all(mine.shape == its.shape for mine, its in shared) else [])
        in_variant = in_variant or bool(self.host(ours) or self.host(theirs))
        parts = {
            name: self.pair(part, theirs._modules[name], in_variant)
            for name, part in ours._modules.items()
            if part is not None and theirs._modules.get(name) is not None
        }
        if "conv" in parts and not parts["conv"].tensors:
            parts.pop("bn", None)  # its statistics describe a convolution that stays behind
        for part in parts.values():
            found += part
        both_wrapped = in_variant and type(ours) is nn.Sequential and len(ours) == len(theirs) == 2
        if both_wrapped and self.reorders(ours[1]) != self.reorders(theirs[1]):
            found.shuffled.append((ours[0], self.reorders(ours[1])))
        return found


def _own_tensors(module: nn.Module) -> dict[str, torch.Tensor]:
    unsaved = getattr(module, "_non_persistent_buffers_set", ())
    held = {**module._parameters, **module._buffers}
    return {name: tensor for name, tensor in held.items() if tensor is not None and name not in unsaved}
