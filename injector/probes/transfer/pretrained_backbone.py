"""Read timm's weights for a backbone. timm's own loader does it, since a feature model renames its tensors."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, NamedTuple
from unittest import mock

import torch
from torch import nn


class Loading(NamedTuple):
    """What came of one call of `load_state_dict`."""

    tensors: dict[str, torch.Tensor]  # of the model, under the names that it had then
    missing: list[str]
    unexpected: list[str]


def pretrained_state(layer: Any, file: str) -> dict[str, torch.Tensor]:
    """Return every tensor for a new Timm layer. Raise unless the file holds the weights of that very model."""
    with _noting_loads() as loadings:
        body = layer.create(pretrained=True, pretrained_cfg_overlay={"file": file, "custom_load": False})
    used = {id(tensor) for tensor in body.state_dict(keep_vars=True).values()}
    if not loadings:
        raise ValueError("timm loads nothing from it")
    # timm loads a feature model leniently, so another model's file would pass, and fill little or nothing.
    for loading in loadings:
        needed = {name for name, tensor in loading.tensors.items() if id(tensor) in used}
        if lacking := [name for name in loading.missing if name in needed]:
            raise ValueError(f"it lacks {len(lacking)} of the {len(needed)} tensors, such as {lacking[0]}")
        stages = {_stage(name) for name in needed}
        if extra := [name for name in loading.unexpected if _stage(name) in stages]:
            raise ValueError(f"it has {len(extra)} tensors of a larger model, such as {extra[0]}")
    own = {name: tensor.clone() for name, tensor in layer.named_buffers(recurse=False)}
    return {**own, **body.state_dict(prefix="body.")}


def _stage(tensor: str) -> str:
    return tensor.partition(".")[0]


@contextlib.contextmanager
def _noting_loads() -> Iterator[list[Loading]]:
    loadings, load = [], nn.Module.load_state_dict

    def noting(model: nn.Module, *arguments: Any, **keywords: Any) -> Any:
        result = load(model, *arguments, **keywords)
        loadings.append(Loading(model.state_dict(keep_vars=True), result.missing_keys, result.unexpected_keys))
        return result

    with mock.patch.object(nn.Module, "load_state_dict", noting):
        yield loadings
