"""The messages of `verify`."""

from __future__ import annotations

from typing import Any, List, TypedDict

from . import Config, Probe
from .measure import MeasuredRow

YamlRow = List[Any]
TRIAL_WIDTH = 256


class Trial(TypedDict):
    """Two versions of row 3 in a small detector, whose rows 0, 1 and 2 have strides 4, 8 and 16.

    Rows 1 and 2 have `TRIAL_WIDTH` channels, before scaling. Both versions must give an output of the same shape.
    """

    row: YamlRow  # with the new class
    stock: YamlRow
    as_twin: bool  # they must also receive the same arguments, and leave the head the same size


class NewClass(TypedDict):
    key: str
    name: str
    trials: list[Trial]


class VerifyRequest(TypedDict):
    stock: Config | None  # a model that the edit must not change
    classes: list[NewClass]


class Outcome(TypedDict):
    key: str
    name: str
    problem: str
    size_factor: float | None  # its output's size over the expected one, where that is the problem


class VerifyAnswer(TypedDict):
    stock: list[MeasuredRow] | None
    stock_error: str | None
    failures: list[Outcome]
    unproven: list[Outcome]  # the trial's stock version fails too


VERIFY: Probe[VerifyRequest, VerifyAnswer] = Probe("verify")
