"""Build a user's classes in each proposed way, feed them small maps, and see what they do to channels and size."""

from __future__ import annotations

import contextlib
import enum
from typing import Any, Callable, Iterator

import torch
from torch import nn

from .limits import TooSlow, limit_memory, parameter_limit, time_limit
from .messages.row_classes import (
    CHANNELS_LAST,
    COARSEST_LEVEL,
    FEWEST_CHANNELS,
    MAP,
    Call,
    Candidate,
    Found,
    Layout,
    Outcome,
    RowsRequest,
)
from .own_file import load_own
from .target import describe

SECONDS = 20  # for each class
CHANNELS, MORE_CHANNELS = 128, 256  # no map below has such a side, so a Linear cannot take it for the channels
# The maps at P5. ultralytics runs each new model on the first. Validation pads its images to sizes like the second.
SQUARE, OBLONG = (8, 8), (9, 11)
LEVELS = range(COARSEST_LEVEL, 1, -1)
SIZE_FACTORS = (1, 0.5, 2)


class Stage(enum.IntEnum):
    """Of several failed ways, the one that came furthest explains the most."""

    BUILDING = 0
    RUNNING = 1
    OUTPUT = 2
    OTHER_SIZES = 3
    OTHER_CHANNELS = 4
    TRAINING = 5


class Unfit(Exception):
    def __init__(self, stage: Stage, reason: str) -> None:
        super().__init__(reason)
        self.stage = stage


def main(request: RowsRequest) -> dict[str, Outcome]:
    module = load_own()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    limit_memory()
    return {each["name"]: _outcome(getattr(module, each["name"]), each) for each in request["candidates"]}


def _outcome(block: Any, candidate: Candidate) -> Outcome:
    failures: list[tuple[int, Unfit]] = []
    try:
        with time_limit(SECONDS):
            for index, call in enumerate(candidate["calls"]):
                try:
                    return {"found": _examine(block, index, call, candidate["layouts"]), "failure": None}
                except Unfit as unfit:
                    failures.append((index, Unfit(unfit.stage, str(unfit))))  # the traceback would keep the layer
    except TooSlow:
        failures.append((len(failures), Unfit(Stage.BUILDING, f"gives no result within {SECONDS} seconds")))
    index, furthest = max(failures, key=lambda failure: failure[1].stage)
    return {"found": None, "failure": {"call": index, "reason": str(furthest)}}


def _examine(block: Any, index: int, call: Call, layouts: list[Layout]) -> Found:
    torch.manual_seed(0)
    layer = _built(block, call["arguments"], CHANNELS, CHANNELS)
    layout, level, factor = _first_layout(layer, layouts)
    size = _at(level, OBLONG)

    def check(c1: int, c2: int, arguments: str = call["arguments"], n: int = 1) -> None:
        _expect(_built(block, arguments, c1, c2, n), layout, c1, size, c2, factor)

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

    def has_stride(stride: int) -> bool:
        strided = _built(block, call["with_stride"][str(stride)], CHANNELS, CHANNELS)
        return _works(_expect, strided, layout, CHANNELS, _at(min(level, 4), OBLONG), CHANNELS, 1 / stride)

    strides = []
    for stride in map(int, call["with_stride"]):
        with contextlib.suppress(Unfit):
            strides += [stride] if has_stride(stride) else []

    least_channels = CHANNELS
    while least_channels > FEWEST_CHANNELS and _works(check, least_channels // 2, least_channels // 2):
        least_channels //= 2
    sides = range(1, _at(level, SQUARE)[0])
    small = (side for side in sides if _works(_expect, layer, layout, CHANNELS, (side, side), CHANNELS, factor))
    return {
        "call": index,
        "layout": layout,
        "size_factor": factor,
        "changes_channels": changes_channels,
        "pools": any(map(_is_pyramid_pool, layer.modules())),
        "strides": strides,
        "level": level,
        "least_size": next(small, sides.stop),
        "least_channels": least_channels,
        "changes_input": _train(layer, layout, size, factor),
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
        if layout == MAP or layout == layouts[-1] == CHANNELS_LAST:
            return layout, level, factor
        if _is_meant(layer, layout, _at(level, OBLONG), layouts):
            return layout, level, factor
    furthest = max(failures, key=lambda failure: failure.stage, default=None)
    raise furthest or Unfit(Stage.OUTPUT, "mixes the images of a batch")


def _is_meant(layer: nn.Module, layout: Layout, size: tuple[int, int], layouts: list[Layout]) -> bool:
    """A Linear takes any tensor that has the channels last. So change one pixel, and see which outputs change."""
    before = torch.randn(2, CHANNELS, *size)
    after = before.clone()
    after[1, :, 0, 0] += 5 * torch.randn(CHANNELS)
    outputs = []
    for images in (before, after):
        torch.manual_seed(0)
        outputs.append(_forward(layer, layout, images))
    changed = (outputs[0] - outputs[1]).abs() > 1e-5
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
            reason = f"runs on a {_spelt(square)} map, but a model needs other sizes too. It {unfit}"
            failures.append(Unfit(Stage.OTHER_SIZES, reason))
        else:
            return level, factor
    raise max(failures, key=lambda failure: failure.stage)


def _size_factor(layer: nn.Module, layout: Layout, size: tuple[int, int]) -> float:
    shape = _forward(layer, layout, torch.randn(1, CHANNELS, *size)).shape
    for factor in SIZE_FACTORS:
        if shape == (1, CHANNELS, size[0] * factor, size[1] * factor):
            return factor
    raise _wrong_output(CHANNELS, size, shape)


def _expect(layer: nn.Module, layout: Layout, c1: int, size: tuple[int, int], c2: int, factor: float) -> None:
    shape = _forward(layer, layout, torch.randn(1, c1, *size)).shape
    if shape != (1, c2, size[0] * factor, size[1] * factor):
        raise _wrong_output(c1, size, shape)


def _train(layer: nn.Module, layout: Layout, size: tuple[int, int], factor: float) -> bool:
    """Take a training step, and tell whether the layer changes its input in place."""
    images = torch.randn(2, CHANNELS, *size, requires_grad=True)
    with _failing(Stage.TRAINING, "fails in training mode"), torch.enable_grad():
        given = images.clone()
        output = _unguarded_forward(layer.train(), layout, given)
        if not isinstance(output, torch.Tensor) or output.shape != (2, CHANNELS, size[0] * factor, size[1] * factor):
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
    with _failing(Stage.RUNNING, f"fails on a {_spelt(x.shape[2:])} map with {x.shape[1]} channels"):
        output = _unguarded_forward(layer, layout, x)
    if not isinstance(output, torch.Tensor):
        raise Unfit(Stage.OUTPUT, f"gives a {type(output).__name__}, and a row must give one map")
    return output


def _unguarded_forward(layer: nn.Module, layout: Layout, x: torch.Tensor) -> object:
    names: dict[str, object] = {"layer": layer, "x": x, **dict(zip("bchw", x.shape))}
    y = eval(f"layer({layout['arguments']})", names)
    return eval(layout["result"], {**names, "y": y}) if isinstance(y, torch.Tensor) else y


@contextlib.contextmanager
def _failing(stage: Stage, what: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise Unfit(stage, f"{what}: {describe(error)}") from None


def _works(action: Callable[..., object], *arguments: Any, **keywords: Any) -> bool:
    try:
        action(*arguments, **keywords)
    except Unfit:
        return False
    return True


def _wrong_output(channels: int, size: tuple[int, int], shape: torch.Size) -> Unfit:
    given = f"a {_spelt(shape[2:])} map with {shape[1]} channels" if len(shape) == 4 else f"the shape {list(shape)}"
    return Unfit(Stage.OUTPUT, f"turns a {_spelt(size)} map with {channels} channels into {given}")


def _is_pyramid_pool(layer: nn.Module) -> bool:
    return isinstance(layer, nn.MaxPool2d) and layer.stride == 1 and layer.kernel_size in (5, 9, 13)


def _at(level: int, size: tuple[int, int]) -> tuple[int, int]:
    times = 2 ** (COARSEST_LEVEL - level)
    return size[0] * times, size[1] * times


def _spelt(size: tuple[int, ...]) -> str:
    return "x".join(map(str, size))
