"""For `add`: try the models of a user's file until one works as a backbone."""

from __future__ import annotations

from typing import Any

import torch

from ..messages.own_backbone import WRAPPER_ON_TRIAL, Measured, TrialRequest, Unfit
from ..own_file import load_own
from .maps import Unusable, create, find_maps
from .options import ensure_known_options
from .training import choose, ensure_it_trains, failing_size


def main(request: TrialRequest) -> list[Measured | Unfit]:
    torch.set_num_threads(1)
    wrapper = getattr(load_own(), WRAPPER_ON_TRIAL)
    answers: list[Measured | Unfit] = []
    for name in request["models"]:
        try:
            return [*answers, _measure(wrapper, name)]
        except Unusable as error:
            answers.append(error.answer)
    return answers


def _measure(wrapper: Any, name: str) -> Measured:
    torch.manual_seed(0)
    ensure_known_options(wrapper.backbone_models[name], wrapper.default_options)
    layer = create(wrapper, 3, {"name": name})
    maps = [each for _, each in sorted(find_maps(layer).items())]
    choose(layer, maps)
    ensure_it_trains(layer, maps, takes_small=not failing_size(layer, maps))
    return Measured(
        outcome="measured", strides=[each.stride for each in maps], channels=[each.channels for each in maps]
    )
