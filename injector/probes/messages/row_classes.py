"""The messages of `row_classes.examine`, which finds out how to call a user's classes and what they do to a map."""

from __future__ import annotations

from typing import TypedDict

from . import Probe
from .in_use import InUse, Topic

COARSEST_LEVEL = 5  # P5
IMAGE_CHANNELS = 3
FEWEST_CHANNELS = 16  # in a block of a stock model


class Layout(TypedDict):
    """How a class wants its input. A wrapper has the same two expressions, with `b, c, h, w = x.shape`."""

    name: str  # completes "it takes ..."
    arguments: str  # of `forward`, made from the map `x`
    result: str  # a map, made from the `y` that `forward` gives


MAP = Layout(name="a map", arguments="x", result="y")
CHANNELS_LAST = Layout(
    name="a map with the channels last",
    arguments="x.permute(0, 2, 3, 1).contiguous()",
    result="y.permute(0, 3, 1, 2).contiguous()",
)


class Call(TypedDict):
    """One way to build a class."""

    arguments: str  # in Python, with the names c1, c2 and n
    with_stride: dict[str, str]  # the same for "1" and "2", if it has a stride
    outputs: bool  # it is given c2
    repeats: bool  # it is given n
    # Nothing but its position says that a parameter is c1 or c2, so the class must be seen to use it as that.
    doubtful_inputs: bool
    doubtful_outputs: bool


class Candidate(TypedDict):
    name: str
    calls: list[Call]  # the first that works is taken
    layouts: list[Layout]  # the same
    for_images: bool  # its defaults say that it turns an image into an image


class RowsRequest(TypedDict):
    candidates: list[Candidate]


class Found(TypedDict):
    call: int
    layout: Layout
    on_image: bool  # it was run on images, and not on the maps inside a model
    size_factor: float  # 1, 0.5 or 2
    changes_channels: bool  # it gives c2 channels, also where those are not c1
    pools: bool  # it has a max pool like SPPF's
    strides: list[int]
    level: int  # it runs on the maps of this level, and on larger ones
    least_size: int
    least_channels: int
    in_use: InUse


class Failure(TypedDict):
    call: int  # the one that came furthest
    reason: str  # completes a sentence that starts with the class's name
    topic: Topic


class Outcome(TypedDict):
    found: Found | None
    failure: Failure | None


ROW_CLASSES: Probe[RowsRequest, dict[str, Outcome]] = Probe("row_classes.examine")
