"""The messages of `own_fusion`."""

from __future__ import annotations

from typing import Dict, Literal, TypedDict

from . import Probe
from .in_use import InUse, Topic

# What a constructor parameter gets: the channels of one input, the list of them, their sum, the number of inputs, or
# the channels of the output. A `value` is an option with no default, or one from --set.
Role = Literal["first", "second", "third", "list", "sum", "count", "output", "value"]
Roles = Dict[str, Role]  # by parameter; the others keep their defaults
ONE_INPUT: tuple[Role, ...] = ("first", "second", "third")


class Call(TypedDict):
    """A way to call `forward`."""

    inputs: int
    as_list: bool  # or else as one argument each


class FusionCase(TypedDict):
    name: str
    calls: list[Call]  # the likeliest first, as with `roles`
    roles: list[Roles]
    values: dict[str, object]  # for each parameter whose role may be `value`
    doubtful: list[str]  # parameters whose names do not say that they are channels


class FusionRequest(TypedDict):
    cases: list[FusionCase]


class Found(TypedDict):
    call: Call
    roles: Roles
    strides: list[int]  # of the inputs; 1 is the largest map
    channels: list[int]  # the ratios that their channels must have; empty if any will do
    output_stride: int
    any_number: bool
    in_use: InUse


class FusionTried(TypedDict):
    found: Found | None
    error: str  # with nothing found: that of the likeliest try which got as far as `forward`
    topic: Topic | None  # only if it joins maps, and would stop a training. Then `error` follows its name.


OWN_FUSION: Probe[FusionRequest, list[FusionTried]] = Probe("own_fusion")
