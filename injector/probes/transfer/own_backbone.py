"""Read a state dict for a backbone from the user's own file. Its tensors are matched by name and shape."""

from __future__ import annotations

import argparse
import importlib
import inspect
import pickle
from collections import Counter
from pathlib import Path
from typing import Any, Dict, Mapping, NamedTuple

import torch

State = Dict[str, torch.Tensor]
CONTAINERS = ("state_dict", "model", "model_state_dict", "model_state", "net", "state_dict_ema", "model_ema", "ema")


class BackboneWeights(NamedTuple):
    state: State  # under the layer's own names
    spare: list[str]  # the file's tensors that have no layer here


def is_own(layer: Any) -> bool:
    return hasattr(layer, "backbone_models")


def own_state(layer: Any, file: str) -> BackboneWeights:
    """Return the file's tensors that fit the layer. Raise if none does."""
    offered, ours = _tensors_in(_read(Path(file))), layer.body.state_dict()
    prefix = _prefix(offered, ours)
    offered = {name[len(prefix) :]: tensor for name, tensor in offered.items() if name.startswith(prefix)}
    named = {name: _for_the_image(layer, offered[name], ours[name]) for name in ours if name in offered}
    # A bias is of no use without its weight.
    unlike = {_owner(name) for name, tensor in named.items() if tensor.shape != ours[name].shape}
    fitting = {name: tensor for name, tensor in named.items() if _owner(name) not in unlike}
    if not any(tensor.dim() > 1 for tensor in fitting.values()):
        raise ValueError(
            f"no weight has the name and the shape of one in {layer.name}. The file starts with "
            f"{next(iter(offered))}, and the model with {next(iter(ours))}"
        )
    removed = {name for name, part in layer.body._modules.items() if part is None}
    spare = [name for name in offered if name not in ours and name.partition(".")[0] not in removed]
    # Old files have no such counters, and a batch norm with a momentum never reads them.
    counters = {name: ours[name] for name in ours if name.endswith(".num_batches_tracked")}
    fitting.update({name: each for name, each in counters.items() if f"{_owner(name)}.running_mean" in fitting})
    return BackboneWeights({f"body.{name}": tensor for name, tensor in fitting.items()}, spare)


def _read(file: Path) -> Any:
    if file.suffix == ".safetensors":
        return importlib.import_module("safetensors.torch").load(file.read_bytes())
    # A file from the web can hold code. Many hold the training's arguments, which are harmless.
    if hasattr(torch.serialization, "add_safe_globals"):
        torch.serialization.add_safe_globals([argparse.Namespace])
    safely: dict[str, Any] = (
        {"weights_only": True} if "weights_only" in inspect.signature(torch.load).parameters else {}
    )
    try:
        with file.open("rb") as stream:
            return torch.load(stream, map_location="cpu", **safely)
    except pickle.UnpicklingError as error:
        raise ValueError("it is not a file of plain tensors") from error


def _tensors_in(content: Any) -> State:
    """A training script saves the state dict under one of a few keys, beside the optimizer's."""
    if isinstance(content, Mapping):
        for key in CONTAINERS:
            if isinstance(content.get(key), Mapping):
                return _tensors_in(content[key])
        if tensors := {str(name): each for name, each in content.items() if isinstance(each, torch.Tensor)}:
            return tensors
    raise ValueError("it holds no state dict")


def _prefix(offered: State, ours: State) -> str:
    """Return what the file has before most of our names, such as `module.` or `backbone.`."""
    prefixes: Counter[str] = Counter()
    for name in offered:
        starts = [0, *(index + 1 for index, letter in enumerate(name) if letter == ".")]
        prefixes.update(name[:start] for start in starts if name[start:] in ours)
    return max(prefixes, key=lambda prefix: (prefixes[prefix], -len(prefix)), default="")


def _for_the_image(layer: Any, theirs: torch.Tensor, ours: torch.Tensor) -> torch.Tensor:
    """Fit a first convolution that was trained on colour images to a multispectral one."""
    reads_the_image = theirs.dim() == ours.dim() == 4 and (theirs.shape[1], ours.shape[1]) == (3, layer.c1)
    return layer.spread(theirs) if reads_the_image and layer.c1 != 3 else theirs


def _owner(name: str) -> str:
    return name.rpartition(".")[0] or name
