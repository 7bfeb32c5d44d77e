"""Run a backbone on images of several sizes, and find the maps among its outputs."""

from __future__ import annotations

from typing import Any, List, NamedTuple, Optional, Tuple

import torch

from ..messages.own_backbone import Reason, Unfit
from ..target import describe

Size = Tuple[int, int]
Shapes = List[Optional[List[int]]]  # of each output; None where it is no tensor

SQUARE = (256, 256)  # ultralytics runs every new model at this size
# Validation at 640 pixels gives one side 672. Odd multiples of 32 show a model that needs larger multiples.
OBLONG = ((160, 672), (672, 224))
OTHER_SQUARES = ((352, 352), (672, 672))
USUAL_SQUARES = ((224, 224), (640, 640))
STRIDES = (2, 4, 8, 16, 32)


class Unusable(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.answer = Unfit(outcome="unfit", reason=reason, detail=detail)


class Map(NamedTuple):
    position: int  # among the outputs
    stride: int
    channels: int
    channels_last: bool

    def shape_at(self, size: Size) -> list[int]:
        sides = [side // self.stride for side in size]
        return [1, *sides, self.channels] if self.channels_last else [1, self.channels, *sides]


def create(wrapper: Any, c1: int, row: dict[str, Any]) -> Any:
    try:
        return wrapper(c1, None, row)
    except Exception as error:
        raise Unusable("download" if "blocks the network" in str(error) else "build", describe(error)) from error


def find_maps(layer: Any) -> dict[int, Map]:
    """Return the last map at each stride. If the model takes only square images, make the layer pad them."""
    try:
        shapes = _shapes(layer, SQUARE)
    except Exception as error:
        raise _without_the_square(layer, error) from error
    maps = _maps_in(shapes, SQUARE)
    if len({each.stride for each in maps}) < 2:
        raise _no_pyramid(shapes, maps)
    tensors = _tensors(layer)
    try:
        maps = _at_other_sizes(layer, maps, OBLONG)
    except Unusable:
        maps = _at_other_sizes(layer, maps, OTHER_SQUARES)
        layer.square = True
    if changed := [name for name, kept in _tensors(layer).items() if kept != tensors.get(name)]:
        raise Unusable("changes", changed[0])
    return {each.stride: each for each in maps}


def _at_other_sizes(layer: Any, maps: list[Map], sizes: tuple[Size, ...]) -> list[Map]:
    for size in sizes:
        try:
            maps = _confirmed(maps, _shapes(layer, size), size)
        except Exception as error:
            fault = str(error) if isinstance(error, _WrongShape) else f"it raises {describe(error)}"
            raise Unusable("size", f"on an image of {size[0]}×{size[1]} pixels {fault}") from error
    return maps


class _WrongShape(Exception):
    pass


def _shapes(layer: Any, size: Size) -> Shapes:
    with torch.no_grad():
        outputs = layer.eval().outputs(torch.rand(1, layer.c1, *size))
    return [list(each.shape) if isinstance(each, torch.Tensor) else None for each in outputs]


def _maps_in(shapes: Shapes, size: Size) -> list[Map]:
    """On a square image, a shape such as [1, 32, 32, 32] may have its channels first or last. Both are returned."""
    guesses = (
        Map(position, stride, shape[3 if last else 1], last)
        for position, shape in enumerate(shapes)
        if shape and len(shape) == 4
        for stride in STRIDES
        for last in (False, True)
    )
    return [guess for guess in guesses if guess.shape_at(size) == shapes[guess.position]]


def _confirmed(maps: list[Map], shapes: Shapes, size: Size) -> list[Map]:
    """Keep the guesses that hold at another size too. Each stride must keep one."""
    found = dict(enumerate(shapes))
    kept = [each for each in maps if found.get(each.position) == each.shape_at(size)]
    positions, strides = {each.position for each in kept}, {each.stride for each in kept}
    for each in maps:
        if each.position not in positions and each.stride not in strides:
            raise _WrongShape(f"it gives a map of {found.get(each.position)}, not {each.shape_at(size)}")
    return kept


def _tensors(layer: Any) -> dict[str, tuple[int, list[int]]]:
    """The optimizer holds each parameter itself, and the average of the weights needs every shape to stay."""
    state = layer.body.state_dict(keep_vars=True)
    return {name: (id(each) if each.requires_grad else 0, list(each.shape)) for name, each in state.items()}


def _without_the_square(layer: Any, error: Exception) -> Unusable:
    for size in USUAL_SQUARES:
        try:
            shapes = _shapes(layer, size)
        except Exception:
            continue
        if len(maps := _maps_in(shapes, size)) < 2:
            return _no_pyramid(shapes, maps)
        return Unusable("one size", f"it runs at {size[0]} pixels, but at {SQUARE[0]} it raises {describe(error)}")
    return Unusable("run", describe(error))


def _no_pyramid(shapes: Shapes, maps: list[Map]) -> Unusable:
    tensors = [shape for shape in shapes if shape]
    listed = ", ".join(map(str, tensors)) or "no tensor"
    if sum(len(shape) == 4 for shape in tensors) > 1:
        reason: Reason = "one stride" if len(maps) >= len(tensors) else "strides"
        return Unusable(reason, f"an image of {SQUARE[0]} pixels gives {listed}")
    if sum(len(shape) == 3 for shape in tensors) > 1:
        return Unusable("tokens", listed)
    return Unusable("scores" if any(len(shape) == 2 for shape in tensors) else "one map", listed)
