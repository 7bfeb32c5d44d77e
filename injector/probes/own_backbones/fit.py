"""For `yaml`: measure one model of a user's file, fill in its row, and run the whole model."""

from __future__ import annotations

import inspect
from typing import Any

import torch

from ..backbone import has_smaller_form
from ..measure import measure
from ..messages.backbone import BackboneRequest
from ..messages.own_backbone import OwnFitted, Unfit
from ..models import input_channels
from ..target import describe, load
from .maps import SQUARE, Unusable, create, find_maps
from .training import choose, ensure_it_trains, failing_size, mixes_types, remove_unused


def main(request: BackboneRequest) -> OwnFitted | Unfit:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    try:
        return fit(request["config"])
    except Unusable as error:
        return error.answer


def fit(config: dict[str, Any]) -> OwnFitted:
    first = config["backbone"][0]
    wrapper, row = getattr(load("nn.tasks"), first[2]), first[3][1]
    _ensure_known_options(wrapper.backbone_models[row["name"]], row.get("options", {}))
    layer = create(wrapper, input_channels(config), row)
    found = find_maps(layer)
    if not set(row["strides"]) <= set(found):
        raise Unusable("lacks", " ".join(map(str, sorted(found))))
    maps = [found[stride] for stride in row["strides"]]
    row.update(choose(layer, maps))
    too_small = failing_size(layer, maps)
    images = ensure_it_trains(layer, maps, takes_small=not too_small)
    if mixes_types(layer, images):
        row["autocast"] = True
    removed = remove_unused(layer, images)
    if removed:
        row["unused"] = list(removed)
    idle = sum(each.numel() for each in layer.parameters() if each.grad is None and each.is_floating_point())
    if idle:
        row["has_idle"] = True
    first[3] = [layer.channels, row]
    try:
        rows = measure(config, SQUARE[0])
    except Exception as error:
        raise Unusable("model", describe(error)) from error
    return OwnFitted(
        outcome="fitted",
        channels=layer.channels,
        options=row,
        has_weights=False,
        has_smaller_form=has_smaller_form(layer),
        rows=rows,
        too_small=list(too_small or ()),
        removed=sum(removed.values()),
        idle=idle,
    )


def _ensure_known_options(build: Any, options: dict[str, Any]) -> None:
    """Many models take **kwargs and ignore them, so a mistyped option would change nothing and say nothing."""
    known = _parameters(build, set())
    if known is not None and (unknown := set(options) - known):
        raise Unusable("option", " ".join([min(unknown), *sorted(known)]))


def _parameters(build: Any, seen: set[Any]) -> set[str] | None:
    """Return the names that a function or class takes, with those of what it passes its **kwargs to.

    None if they may go to another library, whose options cannot be known.
    """
    seen.add(build)
    function = inspect.unwrap(build.__init__ if isinstance(build, type) else build)
    if not inspect.isfunction(function):
        return set()
    parameters = inspect.signature(function).parameters.values()
    names = {each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        return names - {"self"}
    code = function.__code__
    if "create_model" in code.co_names:
        return None
    if {"get", "pop"} & set(code.co_names):  # as in kwargs.get("depths")
        names |= {each for each in code.co_consts if isinstance(each, str) and each.isidentifier()}
    called = build.__bases__ if isinstance(build, type) else [function.__globals__.get(name) for name in code.co_names]
    for inner in called:
        if callable(inner) and getattr(inner, "__module__", "") == build.__module__ and inner not in seen:
            more = _parameters(inner, seen)
            if more is None:
                return None
            names |= more
    return names - {"self"}
