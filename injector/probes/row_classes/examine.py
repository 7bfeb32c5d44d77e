"""Build a user's classes in each proposed way, feed them small maps, and see what they do to channels and size."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch
from torch import nn

from ..limits import TooSlow, limit_memory, time_limit
from ..messages.in_use import InUse
from ..messages.row_classes import (
    CHANNELS_LAST,
    COARSEST_LEVEL,
    FEWEST_CHANNELS,
    IMAGE_CHANNELS,
    MAP,
    Call,
    Candidate,
    Failure,
    Found,
    Layout,
    Outcome,
    RowsRequest,
)
from ..own_file import load_own
from .feeding import built, expect, forward, unguarded_forward, wrong_output
from .in_use import use
from .unfit import Stage, Unfit, works

SECONDS = 20  # for each class
CHANNELS, MORE_CHANNELS = 128, 256  # no map below has such a side, so a Linear cannot take it for the channels
# The maps at P5. ultralytics runs each new model on the first. Validation pads its images to sizes like the second.
SQUARE, OBLONG = (8, 8), (9, 11)
LEVELS = range(COARSEST_LEVEL, 1, -1)
IMAGES = ((64, 64), (96, 160))
SIZE_FACTORS = (1, 0.5, 2)


def main(request: RowsRequest) -> dict[str, Outcome]:
    module = load_own()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    limit_memory()
    return {each["name"]: _outcome(getattr(module, each["name"]), each) for each in request["candidates"]}


def _outcome(block: Any, candidate: Candidate) -> Outcome:
    try:
        with time_limit(SECONDS):
            return _first_call(block, candidate)
    except TooSlow:
        failure = Failure(call=0, reason=f"gives no result within {SECONDS} seconds", topic="other")
        return {"found": None, "failure": failure}


def _first_call(block: Any, candidate: Candidate) -> Outcome:
    on_maps = partial(_examine, layouts=candidate["layouts"])
    examinations: list[Callable[[Any, int, Call], Found]] = [on_maps, _examine_on_images]
    if candidate["for_images"]:
        examinations.reverse()
    failures = []
    for examine in examinations:
        for index, call in enumerate(candidate["calls"]):
            try:
                return {"found": examine(block, index, call), "failure": None}
            except Unfit as unfit:
                failures.append((unfit.stage, index, str(unfit), unfit.topic))
        if max(failures)[0] > Stage.OUTPUT:  # it takes this input, and has another fault
            break
    _, index, reason, topic = max(failures, key=lambda failure: failure[0])
    return {"found": None, "failure": Failure(call=index, reason=reason, topic=topic)}


def _examine_on_images(block: Any, index: int, call: Call) -> Found:
    """Some classes improve a dark or hazy image before the backbone sees it."""
    layer = built(block, call["arguments"], IMAGE_CHANNELS, IMAGE_CHANNELS)
    if not any(isinstance(each, nn.Conv2d) and each.in_channels == IMAGE_CHANNELS for each in layer.modules()):
        raise Unfit(Stage.BUILDING, "has no convolution for an image")
    if not works(expect, layer, MAP, IMAGE_CHANNELS, IMAGES[0], IMAGE_CHANNELS, 1):
        raise Unfit(Stage.BUILDING, "does not turn an image into an image")
    try:
        expect(layer, MAP, IMAGE_CHANNELS, IMAGES[1], IMAGE_CHANNELS, 1)
    except Unfit as unfit:
        raise Unfit(Stage.OTHER_SIZES, f"runs on a square image, but it {unfit}", "sizes") from None
    return {
        "call": index,
        "layout": MAP,
        "on_image": True,
        "size_factor": 1,
        "changes_channels": False,
        "pools": False,
        "strides": [],
        "level": COARSEST_LEVEL,
        "least_size": 1,
        "least_channels": IMAGE_CHANNELS,
        "in_use": _use(layer, MAP, (IMAGE_CHANNELS, *IMAGES[0])),
    }


def _examine(block: Any, index: int, call: Call, layouts: list[Layout]) -> Found:
    torch.manual_seed(0)
    layer = built(block, call["arguments"], CHANNELS, CHANNELS)
    layout, level, factor = _first_layout(layer, layouts)
    size = _at(level, OBLONG)

    def check(c1: int, c2: int, n: int = 1) -> None:
        expect(built(block, call["arguments"], c1, c2, n), layout, c1, size, c2, factor)

    try:
        check(MORE_CHANNELS, MORE_CHANNELS)
    except Unfit as unfit:
        raise Unfit(Stage.OTHER_CHANNELS, f"runs with {CHANNELS} channels. With {MORE_CHANNELS}, it {unfit}") from None
    if call["doubtful_inputs"] and works(expect, layer, layout, CHANNELS // 2, size, CHANNELS // 2, factor):
        raise Unfit(Stage.BUILDING, "does not use that number as its channels")
    changes_channels = call["outputs"] and works(check, CHANNELS, MORE_CHANNELS)
    if call["doubtful_outputs"] and not changes_channels:
        raise Unfit(Stage.BUILDING, "does not use that number as its output's channels")
    if call["repeats"]:
        check(CHANNELS, CHANNELS, n=2)

    def check_stride(stride: str) -> None:
        strided = built(block, call["with_stride"][stride], CHANNELS, CHANNELS)
        even = _at(min(level, COARSEST_LEVEL - 1), OBLONG)
        expect(strided, layout, CHANNELS, even, CHANNELS, 1 / int(stride))

    least_channels = CHANNELS
    while least_channels > FEWEST_CHANNELS and works(check, least_channels // 2, least_channels // 2):
        least_channels //= 2
    sides = range(1, _at(level, SQUARE)[0])
    small = (side for side in sides if works(expect, layer, layout, CHANNELS, (side, side), CHANNELS, factor))
    return {
        "call": index,
        "layout": layout,
        "on_image": False,
        "size_factor": factor,
        "changes_channels": changes_channels,
        "pools": any(map(_is_pyramid_pool, layer.modules())),
        "strides": [int(stride) for stride in call["with_stride"] if works(check_stride, stride)],
        "level": level,
        "least_size": next(small, sides.stop),
        "least_channels": least_channels,
        "in_use": _use(layer, layout, (CHANNELS, *size)),
    }


def _first_layout(layer: nn.Module, layouts: list[Layout]) -> tuple[Layout, int, float]:
    """Return how the layer takes its input, the coarsest level at which it runs, and what it does to the size."""
    failures = []
    for layout in layouts:
        try:
            level, factor = _coarsest_level(layer, layout)
        except Unfit as unfit:
            failures.append(unfit)
            continue
        if layout == MAP or _is_meant(layer, layout, _at(level, OBLONG), layouts):
            return layout, level, factor
    furthest = max(failures, key=lambda failure: failure.stage, default=None)
    raise furthest or Unfit(Stage.OUTPUT, "mixes the images of a batch")


def _is_meant(layer: nn.Module, layout: Layout, size: tuple[int, int], layouts: list[Layout]) -> bool:
    """A Linear takes any tensor that has the channels last. So change one pixel, and see which outputs change."""
    before = torch.randn(2, CHANNELS, *size)
    after = before.clone()
    after[1, :, 0, 0] += 5 * torch.randn(CHANNELS)
    changed = (_repeatable(layer, layout, before) - _repeatable(layer, layout, after)).abs() > 1e-5
    if changed[0].any():  # the other image: it takes the batch for the tokens
        return False
    if layout == CHANNELS_LAST and not changed[1, :, 1:, 1:].any():  # it may take one row of pixels for the tokens
        later = layouts[layouts.index(layout) + 1 :]
        return not any(works(_coarsest_level, layer, each) for each in later)
    return True


def _repeatable(layer: nn.Module, layout: Layout, images: torch.Tensor) -> torch.Tensor:
    torch.manual_seed(0)
    return forward(layer, layout, images.clone())


def _coarsest_level(layer: nn.Module, layout: Layout) -> tuple[int, float]:
    failures = []
    for level in LEVELS:
        square, oblong = _at(level, SQUARE), _at(level, OBLONG)
        try:
            factor = _size_factor(layer, layout, square)
        except Unfit as unfit:
            failures.append(unfit)
            continue
        try:
            expect(layer, layout, CHANNELS, oblong, CHANNELS, factor)
        except Unfit as unfit:
            reason = f"runs on a map of {square[0]}x{square[1]}, but it {unfit}"
            failures.append(Unfit(Stage.OTHER_SIZES, reason, "sizes"))
        else:
            return level, factor
    # A small map may fail only for being small, which would hide the real cause.
    raise max(reversed(failures), key=lambda failure: failure.stage)


def _size_factor(layer: nn.Module, layout: Layout, size: tuple[int, int]) -> float:
    shape = forward(layer, layout, torch.randn(1, CHANNELS, *size)).shape
    for factor in SIZE_FACTORS:
        if shape == (1, CHANNELS, size[0] * factor, size[1] * factor):
            return factor
    if (
        len(shape) == 4
        and shape[0] == 1
        and any(shape[2:] == (size[0] * factor, size[1] * factor) for factor in SIZE_FACTORS)
    ):
        raise Unfit(Stage.OUTPUT, f"gives {shape[1]} channels where it must give {CHANNELS}", "channels")
    raise wrong_output(CHANNELS, size, shape)


def _use(layer: nn.Module, layout: Layout, shape: tuple[int, int, int]) -> InUse:
    return use(layer, lambda form, maps: unguarded_forward(form, layout, maps[0]), [shape])


def _is_pyramid_pool(layer: nn.Module) -> bool:
    return isinstance(layer, nn.MaxPool2d) and layer.stride == 1 and layer.kernel_size in (5, 9, 13)


def _at(level: int, size: tuple[int, int]) -> tuple[int, int]:
    times = 2 ** (COARSEST_LEVEL - level)
    return size[0] * times, size[1] * times
