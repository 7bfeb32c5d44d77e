"""Build a user's classes in each proposed way, feed them small maps, and see what they do to channels and size."""

from __future__ import annotations

import contextlib
import copy
import enum
import io
from functools import partial
from typing import Any, Callable, Iterator

import torch
from torch import nn

from .limits import TooSlow, limit_memory, parameter_limit, time_limit
from .messages.row_classes import (
    CHANNELS_LAST,
    COARSEST_LEVEL,
    FEWEST_CHANNELS,
    IMAGE_CHANNELS,
    MAP,
    Call,
    Candidate,
    Failure,
    Found,
    InUse,
    Layout,
    Outcome,
    RowsRequest,
    Topic,
)
from .own_file import load_own
from .row_in_use import frozen_to_buffers, fused, needs_float32
from .stray_layers import refusing_stray_layers
from .target import describe

SECONDS = 20  # for each class
CHANNELS, MORE_CHANNELS = 128, 256  # no map below has such a side, so a Linear cannot take it for the channels
# The maps at P5. ultralytics runs each new model on the first. Validation pads its images to sizes like the second.
SQUARE, OBLONG = (8, 8), (9, 11)
LEVELS = range(COARSEST_LEVEL, 1, -1)
IMAGES = ((64, 64), (96, 160))
SET_BY_THE_PARSER = {"i": 9, "f": -1, "type": "Layer", "np": 1000}
SIZE_FACTORS = (1, 0.5, 2)


class Stage(enum.IntEnum):
    """Of several failed ways, the one that came furthest explains the most."""

    BUILDING = 0
    RUNNING = 1
    OUTPUT = 2
    OTHER_SIZES = 3
    OTHER_CHANNELS = 4
    IN_USE = 5


class Unfit(Exception):
    def __init__(self, stage: Stage, reason: str, topic: Topic = "other") -> None:
        super().__init__(reason)
        self.stage = stage
        self.topic: Topic = topic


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
    layer = _built(block, call["arguments"], IMAGE_CHANNELS, IMAGE_CHANNELS)
    if not any(isinstance(each, nn.Conv2d) and each.in_channels == IMAGE_CHANNELS for each in layer.modules()):
        raise Unfit(Stage.BUILDING, "has no convolution for an image")
    if not _works(_expect, layer, MAP, IMAGE_CHANNELS, IMAGES[0], IMAGE_CHANNELS, 1):
        raise Unfit(Stage.BUILDING, "does not turn an image into an image")
    try:
        _expect(layer, MAP, IMAGE_CHANNELS, IMAGES[1], IMAGE_CHANNELS, 1)
    except Unfit as unfit:
        raise Unfit(Stage.OTHER_SIZES, f"runs on a square image, but it {unfit}", "sizes") from None
    _check_attributes(layer, MAP, torch.randn(1, IMAGE_CHANNELS, *IMAGES[0]))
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
        "in_use": _use(layer, MAP, (IMAGE_CHANNELS, *IMAGES[0]), 1),
    }


def _examine(block: Any, index: int, call: Call, layouts: list[Layout]) -> Found:
    torch.manual_seed(0)
    layer = _built(block, call["arguments"], CHANNELS, CHANNELS)
    layout, level, factor = _first_layout(layer, layouts)
    size = _at(level, OBLONG)
    _check_attributes(layer, layout, torch.randn(1, CHANNELS, *size))

    def check(c1: int, c2: int, n: int = 1) -> None:
        _expect(_built(block, call["arguments"], c1, c2, n), layout, c1, size, c2, factor)

    try:
        check(MORE_CHANNELS, MORE_CHANNELS)
    except Unfit as unfit:
        raise Unfit(Stage.OTHER_CHANNELS, f"runs with {CHANNELS} channels. With {MORE_CHANNELS}, it {unfit}") from None
    if call["doubtful_inputs"] and _works(_expect, layer, layout, CHANNELS // 2, size, CHANNELS // 2, factor):
        raise Unfit(Stage.BUILDING, "does not use that number as its channels")
    changes_channels = call["outputs"] and _works(check, CHANNELS, MORE_CHANNELS)
    if call["doubtful_outputs"] and not changes_channels:
        raise Unfit(Stage.BUILDING, "does not use that number as its output's channels")
    if call["repeats"]:
        check(CHANNELS, CHANNELS, n=2)

    def check_stride(stride: str) -> None:
        strided = _built(block, call["with_stride"][stride], CHANNELS, CHANNELS)
        even = _at(min(level, COARSEST_LEVEL - 1), OBLONG)
        _expect(strided, layout, CHANNELS, even, CHANNELS, 1 / int(stride))

    least_channels = CHANNELS
    while least_channels > FEWEST_CHANNELS and _works(check, least_channels // 2, least_channels // 2):
        least_channels //= 2
    sides = range(1, _at(level, SQUARE)[0])
    small = (side for side in sides if _works(_expect, layer, layout, CHANNELS, (side, side), CHANNELS, factor))
    return {
        "call": index,
        "layout": layout,
        "on_image": False,
        "size_factor": factor,
        "changes_channels": changes_channels,
        "pools": any(map(_is_pyramid_pool, layer.modules())),
        "strides": [int(stride) for stride in call["with_stride"] if _works(check_stride, stride)],
        "level": level,
        "least_size": next(small, sides.stop),
        "least_channels": least_channels,
        "in_use": _use(layer, layout, (CHANNELS, *size), factor),
    }


def _check_attributes(layer: nn.Module, layout: Layout, images: torch.Tensor) -> None:
    """parse_model sets some attributes on the layer of each row, whatever they held."""
    for name, value in SET_BY_THE_PARSER.items():
        if name in {*vars(layer), *layer._modules, *layer._parameters, *layer._buffers}:
            before = _repeatable(layer, layout, images)
            with contextlib.suppress(Unfit, TypeError):
                setattr(layer, name, value)
                if torch.equal(before, _repeatable(layer, layout, images)):
                    continue
            raise Unfit(Stage.IN_USE, f"needs its `self.{name}`, which parse_model overwrites. Give it another name")


def _repeatable(layer: nn.Module, layout: Layout, images: torch.Tensor) -> torch.Tensor:
    torch.manual_seed(0)
    return _forward(layer, layout, images.clone())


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
        return not any(_works(_coarsest_level, layer, each) for each in later)
    return True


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
            _expect(layer, layout, CHANNELS, oblong, CHANNELS, factor)
        except Unfit as unfit:
            reason = f"runs on a map of {square[0]}x{square[1]}, but it {unfit}"
            failures.append(Unfit(Stage.OTHER_SIZES, reason, "sizes"))
        else:
            return level, factor
    # A small map may fail only for being small, which would hide the real cause.
    raise max(reversed(failures), key=lambda failure: failure.stage)


def _size_factor(layer: nn.Module, layout: Layout, size: tuple[int, int]) -> float:
    shape = _forward(layer, layout, torch.randn(1, CHANNELS, *size)).shape
    for factor in SIZE_FACTORS:
        if shape == (1, CHANNELS, size[0] * factor, size[1] * factor):
            return factor
    if (
        len(shape) == 4
        and shape[0] == 1
        and any(shape[2:] == (size[0] * factor, size[1] * factor) for factor in SIZE_FACTORS)
    ):
        raise Unfit(Stage.OUTPUT, f"gives {shape[1]} channels where it must give {CHANNELS}", "channels")
    raise _wrong_output(CHANNELS, size, shape)


def _expect(layer: nn.Module, layout: Layout, c1: int, size: tuple[int, int], c2: int, factor: float) -> None:
    shape = _forward(layer, layout, torch.randn(1, c1, *size)).shape
    if shape != (1, c2, size[0] * factor, size[1] * factor):
        raise _wrong_output(c1, size, shape)


def _use(layer: nn.Module, layout: Layout, shape: tuple[int, int, int], factor: float) -> InUse:
    """Train, copy, save, fuse and validate, as the trainer does."""

    def run(form: nn.Module, x: torch.Tensor) -> object:
        return _unguarded_forward(form, layout, x)

    frozen = frozen_to_buffers(layer)
    changes_input = _train(layer, layout, shape, factor)
    with _failing(Stage.IN_USE, "cannot be copied after a training step", "copying"):
        copied = copy.deepcopy(layer)
    try:
        torch.save(copied, io.BytesIO())
    except Exception as error:  # its last line is in ultralytics, and would mislead
        raise Unfit(Stage.IN_USE, f"cannot be saved in a checkpoint: {error}", "saving") from None
    with _failing(Stage.IN_USE, "fails after fuse(), which ultralytics calls before it predicts", "fusing"):
        run(fused(copied), torch.randn(1, *shape))
    in_float32 = needs_float32(copied, run, torch.randn(1, *shape))
    return InUse(changes_input=changes_input, frozen=frozen, needs_float32=in_float32)


def _train(layer: nn.Module, layout: Layout, shape: tuple[int, int, int], factor: float) -> bool:
    """Take a training step, and tell whether the layer changes its input in place."""
    channels, height, width = shape
    images = torch.randn(2, *shape, requires_grad=True)
    with _failing(Stage.IN_USE, "fails in training mode"), torch.enable_grad(), refusing_stray_layers(layer):
        given = images.clone()
        output = _unguarded_forward(layer.train(), layout, given)
        if not isinstance(output, torch.Tensor) or output.shape != (2, channels, height * factor, width * factor):
            raise ValueError("its output is not the map that it gives in eval mode")
        if output.requires_grad:
            torch.autograd.backward(output.sum())
    return not torch.equal(given, images)


def _built(block: Any, arguments: str, c1: int, c2: int, n: int = 1) -> nn.Module:
    with _failing(Stage.BUILDING, "cannot be built"), parameter_limit(), torch.enable_grad():
        layer: nn.Module = eval(f"block({arguments})", {"block": block, "c1": c1, "c2": c2, "n": n})
        layer.eval()
    return layer


def _forward(layer: nn.Module, layout: Layout, x: torch.Tensor) -> torch.Tensor:
    with _failing(Stage.RUNNING, f"fails on an input of the shape {list(x.shape)}"):
        output = _unguarded_forward(layer, layout, x)
    if not isinstance(output, torch.Tensor):
        raise Unfit(Stage.OUTPUT, f"gives a {type(output).__name__}, and a row must give one map")
    return output


def _unguarded_forward(layer: nn.Module, layout: Layout, x: torch.Tensor) -> object:
    names: dict[str, object] = {"layer": layer, "x": x, **dict(zip("bchw", x.shape))}
    y = eval(f"layer({layout['arguments']})", names)
    return eval(layout["result"], {**names, "y": y}) if isinstance(y, torch.Tensor) else y


@contextlib.contextmanager
def _failing(stage: Stage, what: str, topic: Topic = "other") -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise Unfit(stage, f"{what}: {describe(error)}", topic) from None


def _works(action: Callable[..., object], *arguments: Any) -> bool:
    try:
        action(*arguments)
    except Unfit:
        return False
    return True


def _wrong_output(channels: int, size: tuple[int, int], shape: torch.Size) -> Unfit:
    return Unfit(Stage.OUTPUT, f"turns the shape {[1, channels, *size]} into {list(shape)}, which suits no kind of row")


def _is_pyramid_pool(layer: nn.Module) -> bool:
    return isinstance(layer, nn.MaxPool2d) and layer.stride == 1 and layer.kernel_size in (5, 9, 13)


def _at(level: int, size: tuple[int, int]) -> tuple[int, int]:
    times = 2 ** (COARSEST_LEVEL - level)
    return size[0] * times, size[1] * times
