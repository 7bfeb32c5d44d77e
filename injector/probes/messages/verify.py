"""The messages of `verify`."""

from __future__ import annotations

from typing import Any, List, TypedDict

from . import Config, Probe
from .measure import MeasuredRow

YamlRow = List[Any]
TRIAL_WIDTH = 256


class _MayGoOn(TypedDict, total=False):
    then: list[YamlRow]  # rows that follow the new class; the output is then that of the last


class Trial(_MayGoOn):
    """Two versions of row 3 in a small detector, whose rows 0, 1 and 2 have strides 4, 8 and 16.

    Rows 1 and 2 have `TRIAL_WIDTH` channels, before scaling. Both versions must give an output of the same shape.
    A subclass of Detect is the detector's head.
    """

    row: YamlRow  # with the new class
    stock: YamlRow
    as_twin: bool  # they must also receive the same arguments, and leave the head the same size


class StepTrial(TypedDict):
    """A stock model with another loss. Its first training step must differ from the stock one in that term alone."""

    config: Config
    term: str  # box or cls
    may_be_stock: bool  # a user's own formula may give the stock value


class Bench(TypedDict):
    """How the small detector suits a user's class that has limits."""

    on_image: bool  # the rows come first, and read the image
    larger_maps: int  # its strides are so many times smaller: 1, 2 or 4
    larger_image: int
    least_width: float  # the multiplier of the channels is raised to this
    training: bool  # it also takes a step in training mode
    values: dict[str, dict[str, str]]  # by class, Python literals for the parameters that a row does not give


PLAIN_BENCH = Bench(on_image=False, larger_maps=1, larger_image=1, least_width=0, training=False, values={})


class Rows(TypedDict):
    rows: list[YamlRow]  # they are built from row 3 on in the small detector, at two scales
    bench: Bench


class VerifyRequest(TypedDict):
    stock: Config | None  # a model that the edit must not change
    names: list[str]  # to look up as the parser would
    rows: list[Rows]
    steps: list[Config]  # each takes a training step, from the same weights and image


class Observed(TypedDict):
    scale: str
    arguments: str  # as the row's class received them
    output_shape: list[int]
    head_size: int | None  # the parameters of the head behind it, unless the row is itself the head
    idle: list[str]  # if it is the head, those of its parts that did not run


class Tried(TypedDict):
    observed: list[Observed]
    error: str | None


class Stepped(TypedDict):
    terms: list[float]  # of the loss, as the trainer logs them
    error: str | None


class VerifyAnswer(TypedDict):
    stock: list[MeasuredRow] | None
    stock_error: str | None
    homes: dict[str, str]  # the module that defines each of the names that the parser knows
    rows: list[Tried]
    steps: list[Stepped]


VERIFY: Probe[VerifyRequest, VerifyAnswer] = Probe("verify")
