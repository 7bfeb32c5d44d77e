"""The messages of `own_head`."""

from __future__ import annotations

from typing import Literal, TypedDict

from . import Config, Probe

Step = Literal["build", "strides", "train", "reach", "one_to_one", "predict", "export", "load"]


class HeadCase(TypedDict):
    own_class: str  # a class of the file on trial, to build in place of the last row's; empty if that row names it
    configs: list[Config]  # they are tried in turn, until one works


class HeadRequest(TypedDict):
    cases: list[HeadCase]


class HeadFault(TypedDict):
    step: Step
    error: str


class HeadFacts(TypedDict):
    reg_max: int
    one_to_one: bool  # it has YOLO26's second branch, which needs no NMS
    idle: list[str]  # those of its layers that the loss does not reach
    first_score: float  # the median class score of the new model


class HeadTried(TypedDict):
    fault: HeadFault | None
    facts: HeadFacts | None


OWN_HEAD: Probe[HeadRequest, list[list[HeadTried]]] = Probe("own_head")
