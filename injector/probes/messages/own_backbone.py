"""The messages of `own_backbones.on_trial` and `own_backbones.fit`."""

from __future__ import annotations

from typing import Literal, TypedDict

from . import Probe
from .backbone import BackboneRequest, Fitted

WRAPPER_ON_TRIAL = "BackboneOnTrial"

Reason = Literal[
    "build", "download", "option", "run", "scores", "tokens", "one map", "one stride", "strides", "lacks",
    "one size", "size", "changes", "training", "saving",
]  # fmt: skip


class Unfit(TypedDict):
    outcome: Literal["unfit"]
    reason: Reason
    detail: str


class Measured(TypedDict):
    outcome: Literal["measured"]
    strides: list[int]
    channels: list[int]


class TrialRequest(TypedDict):
    models: list[str]  # are tried in this order, until one works


class OwnFitted(Fitted):
    too_small: list[int]  # the height and width of a small image on which it fails, if there is one
    removed: int  # the parameters of the parts that never run
    frozen: int  # the parameters that the file freezes
    idle: int  # the parameters that stay, and get no gradient


BACKBONE_ON_TRIAL: Probe[TrialRequest, list[Measured | Unfit]] = Probe("own_backbones.on_trial")
OWN_BACKBONE: Probe[BackboneRequest, OwnFitted | Unfit] = Probe("own_backbones.fit")
