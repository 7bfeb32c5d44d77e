"""For `yaml`: measure one model of a user's file, and fill in its row."""

from __future__ import annotations

from typing import Any

import torch

from ..backbone import has_smaller_form
from ..messages.backbone import BackboneRequest
from ..messages.own_backbone import OwnFitted, Unfit
from ..models import input_channels
from ..target import load
from .maps import Unusable, create, find_maps
from .options import ensure_known_options
from .training import choose, ensure_it_trains, failing_size, mixes_types, needs_two_images, remove_unused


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
    ensure_known_options(wrapper.backbone_models[row["name"]], row.get("options", {}))
    layer = create(wrapper, input_channels(config), row)
    found = find_maps(layer)
    if not set(row["strides"]) <= set(found):
        raise Unusable("lacks", " ".join(map(str, sorted(found))))
    maps = [found[stride] for stride in row["strides"]]
    row.update(choose(layer, maps))
    frozen = sum(each.numel() for each in layer.parameters() if each.is_floating_point() and not each.requires_grad)
    too_small = failing_size(layer, maps)
    images = ensure_it_trains(layer, maps, takes_small=not too_small)
    if needs_two_images(layer, images):
        row["needs_two"] = True
    if mixes_types(layer, images):
        row["autocast"] = True
    removed = remove_unused(layer, images)
    if removed:
        row["unused"] = list(removed)
    idle = sum(each.numel() for each in layer.parameters() if each.grad is None and each.is_floating_point())
    if idle:
        row["has_idle"] = True
    return OwnFitted(
        outcome="fitted",
        channels=layer.channels,
        options=row,
        has_weights=False,
        has_smaller_form=has_smaller_form(layer),
        rows=[],  # `yaml` runs the whole model when it is finished
        too_small=list(too_small or ()),
        removed=sum(removed.values()),
        idle=idle,
        frozen=frozen,
    )
