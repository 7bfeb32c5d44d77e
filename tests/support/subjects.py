"""Build any catalogue class, and inputs for it, from what its slot says. The tests share this with the benchmarks."""

import math
from importlib import import_module
from inspect import signature
from types import SimpleNamespace

import torch
from torch import nn

from tests.support.straightforward import attention, convolutions, pooling, self_attention, structure
from yoloinject.slots import slot_named

# Limits of ultralytics' own classes, which their manifests state.
NEEDS_EVEN_SIDES = {"ADown"}
NEEDS_CHANNELS_IN_FOURS = {"ghost"}


def source(key):
    return import_module(f"yoloinject.modules.{key}.module")


def straightforward(key):
    """Return the straightforward form of an entry's first class, if one is written."""
    files = (attention, convolutions, pooling, self_attention, structure)
    return next((getattr(file, key) for file in files if hasattr(file, key)), None)


def parameters(key, row):
    return signature(getattr(source(key), row.name)).parameters


def build(key, row, c, **options):
    """Build a class as parse_model would, for an input of c channels."""
    arguments, _ = _parsed(key, row, c)
    named = dict(zip(parameters(key, row), arguments, strict=False))
    return getattr(source(key), row.name)(**named | _usual_options(key, row) | options)


def noise(row, b, c, h, w):
    """Return the input of a class. A list starts at this shape, and has twice the channels at each coarser level."""
    if row.name in NEEDS_EVEN_SIDES:
        h, w = h + h % 2, w + w % 2
    maps = [torch.randn(b, c * stride, math.ceil(h / stride), math.ceil(w / stride)) for stride in _strides(row)]
    return maps if len(maps) > 1 else maps[0]


def output_shape(key, row, b, c, h, w):
    """Return the shape that `build` must give for `noise`."""
    _, c2 = _parsed(key, row, c)
    factor = _size_factor(key, row)
    if c2 // c in _strides(row):  # a fusion of levels has the size of the input whose channels it has
        factor /= c2 // c
    return b, c2, math.ceil(h * factor), math.ceil(w * factor)


def _usual_options(key, row):
    """A convolution is used to downsample, and the middle level is the one that resizes both ways."""
    if "s" in parameters(key, row):
        return {"k": 3, "s": 2} if "k" in parameters(key, row) else {"s": 2}
    if "c3" in parameters(key, row):
        return {"c3": 8}
    return {"level": 1} if "level" in parameters(key, row) else {}


def _size_factor(key, row):
    return slot_named(row.slot).size_factor / _usual_options(key, row).get("s", 1)


def _strides(row):
    """Return each input's stride, relative to the first. Every row of the slot's trial model halves the map."""
    sources = slot_named(row.slot).trials(row)[0]["row"][0]
    return [2 ** (each - sources[0]) for each in sources] if isinstance(sources, list) else [1]


def _parsed(key, row, c):
    """Return the arguments that the parser passes, and the output channels that it records."""
    slot, strides = slot_named(row.slot), _strides(row)
    if not slot.branch:
        c2 = 2 * c if _size_factor(key, row) < 1 else c
        return [c, c2, 2][: slot.supplied], c2
    variables = {
        "ch": [c * stride for stride in strides],
        "f": list(range(len(strides))) if len(strides) > 1 else 0,
        "args": list(_usual_options(key, row).values()),
    }
    exec("\n".join(slot.branch.statements), variables)
    return variables["args"], variables["c2"]


def tensors(x):
    return x if isinstance(x, list) else [x]


def fuse(module):
    """Fold the batch norms in place, by ultralytics' own method."""
    model = import_module("ultralytics.nn.tasks").BaseModel
    model.fuse(SimpleNamespace(model=module, is_fused=lambda: False, info=lambda **_: None))
    return module


@torch.no_grad()
def scramble(module):
    """Move every weight and statistic off its initial value, since zeros and ones hide mistakes."""
    for parameter in module.parameters():
        parameter.add_(torch.randn_like(parameter) * 0.2 / parameter[0].numel() ** 0.5)
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.running_mean.normal_(0, 0.2)
            norm.running_var.uniform_(0.5, 1.5)
    return module


def kept_bytes(forward, x, module):
    """Return the memory that a forward pass keeps for the backward pass, the module's own tensors aside."""
    kept = {}

    def note(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        forward(x)
    for tensor in module.state_dict().values():
        kept.pop(tensor.untyped_storage().data_ptr(), None)
    return sum(storage.nbytes() for storage in kept.values())
