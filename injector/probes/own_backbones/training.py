"""Take a training step with a backbone, and find the parts that it does not use."""

from __future__ import annotations

import contextlib
import copy
import io
from typing import Any

import torch

from ..target import describe
from ..trials.faults import Untestable
from ..trials.precision import MIXED_TYPES, half_on_cpu
from .maps import SQUARE, Map, Size, Unusable

SMALL = ((192, 160), (64, 320), (96, 128))


def choose(layer: Any, maps: list[Map]) -> dict[str, Any]:
    """Make the layer return these maps. Return the keys with which its row does the same."""
    if len({each.channels_last for each in maps}) > 1:
        raise Unusable("strides", "some of its maps have their channels first, and others last")
    layer.maps, layer.channels = [each.position for each in maps], [each.channels for each in maps]
    layer.channels_last = maps[0].channels_last
    keys = {"maps": layer.maps, "channels_last": layer.channels_last, "square": layer.square}
    return {key: value for key, value in keys.items() if value}


def failing_size(layer: Any, maps: list[Map]) -> Size | None:
    """Return the largest of some small sizes at which it fails, if there is one."""
    for size in SMALL:
        try:
            with torch.no_grad():
                _checked(layer.eval(), torch.rand(1, layer.c1, *size), maps)
        except Exception:
            return size
    return None


def ensure_it_trains(layer: Any, maps: list[Map], *, takes_small: bool) -> torch.Tensor:
    """Do what the trainer does: run, copy, train and save. Return the images that were used."""
    images = torch.rand(2, layer.c1, *(SMALL[-1] if takes_small else SQUARE))
    for parameter in layer.parameters():
        parameter.requires_grad = parameter.is_floating_point()  # the trainer unfreezes all that `freeze` does not name
    try:
        found = _checked(layer.train(), images, maps)
        if not all(each.isfinite().all() for each in found):
            raise ValueError("its maps hold NaN or inf")
        torch.autograd.backward([each.mean() for each in found])
    except Exception as error:
        raise Unusable("training", describe(error)) from error
    try:
        torch.save(copy.deepcopy(layer), io.BytesIO())
    except Exception as error:
        raise Unusable("saving", describe(error)) from error
    return images


def needs_two_images(layer: Any, images: torch.Tensor) -> bool:
    """Older releases run each new model on one image, in training mode. An epoch's last batch may be one image too."""
    try:
        with torch.no_grad():
            layer.train()(images[:1])
    except Exception as error:
        if "more than 1 value per channel" in str(error):
            return True
        raise Unusable("training", f"with a batch of one image it raises {describe(error)}") from error
    return False


def mixes_types(layer: Any, images: torch.Tensor) -> bool:
    """Tell whether it would stop in half precision, in which ultralytics validates on a GPU."""
    half = copy.deepcopy(layer).eval().half()
    with contextlib.suppress(Untestable):
        try:
            with half_on_cpu(), torch.no_grad():
                half(images[:1].half())
        except RuntimeError as error:
            return bool(MIXED_TYPES.search(str(error)))
    return False


def remove_unused(layer: Any, images: torch.Tensor) -> dict[str, int]:
    """After a training step, remove the model's own children that never run. Return the parameters of each.

    A part further inside always stays: it may be an expert that other images choose.
    """
    body, ran = layer.body, set()
    idle = {name: part for name, part in body.named_children() if _gets_no_gradient(part)}
    hooks = [
        inner.register_forward_pre_hook(lambda *_, name=name: ran.add(name))
        for name, part in idle.items()
        for inner in part.modules()
    ]
    before = _in_both_modes(layer, images) if idle else []
    for hook in hooks:
        hook.remove()
    removed = {}
    for name, part in idle.items():
        if name in ran or isinstance(body, torch.nn.Sequential):
            continue
        setattr(body, name, None)
        if _gives(layer, images, before):
            removed[name] = sum(each.numel() for each in part.parameters())
        else:
            setattr(body, name, part)
    return removed


def _checked(layer: Any, images: torch.Tensor, maps: list[Map]) -> list[torch.Tensor]:
    found: list[torch.Tensor] = layer(images)
    for each, expected in zip(found, maps):
        shape = [len(images), expected.channels, *(side // expected.stride for side in images.shape[2:])]
        if list(each.shape) != shape:
            raise ValueError(f"it gives a map of {list(each.shape)}, not {shape}")
    return found


def _gets_no_gradient(part: torch.nn.Module) -> bool:
    parameters = list(part.parameters())
    return bool(parameters) and all(each.grad is None for each in parameters)


def _in_both_modes(layer: Any, images: torch.Tensor) -> list[torch.Tensor]:
    buffers = {name: each.clone() for name, each in layer.named_buffers()}
    with torch.no_grad():
        torch.manual_seed(0)
        maps = [*layer.eval()(images), *layer.train()(images)]
    layer.load_state_dict(buffers, strict=False)  # so that the next run has the same batch statistics
    return maps


def _gives(layer: Any, images: torch.Tensor, expected: list[torch.Tensor]) -> bool:
    try:
        return all(map(torch.equal, _in_both_modes(layer, images), expected))
    except Exception:
        return False
