"""The messages of `transfer.carry`."""

from __future__ import annotations

from typing import Literal, TypedDict

from . import Config, Probe


class TransferJob(TypedDict):
    config: Config  # its `yaml_file` is stored in the checkpoint
    source: str | None
    backbone: str | None  # a file with weights for the first row
    output: str
    seed: int


class TransferRequest(TypedDict):
    hosts: dict[str, str]  # each injected class that is a variant of a stock block, with that block
    jobs: list[TransferJob]


class CarriedRow(TypedDict):
    index: int
    module: str
    source: int | None
    source_module: str
    arrived: list[str]
    new: list[str]
    left_out: list[str]
    reordered: bool
    other_input: bool


class Carried(TypedDict):
    outcome: Literal["carried"]
    rows: list[CarriedRow]
    task: str
    front_end: str  # the name of the class that loads it: YOLO, RTDETR, ...
    classes: int
    offered: int  # the tensors in the source
    source_backbone: list[str]  # each row's module and first argument, as in `Conv [64]`
    spare: list[str]  # the tensors in the backbone's file that have no layer in it


Reason = Literal["unreadable", "foreign", "fused", "scale", "model", "nothing", "backbone", "own backbone"]


class Refused(TypedDict):
    outcome: Literal["refused"]
    reason: Reason
    detail: str


TRANSFER: Probe[TransferRequest, list[Carried | Refused]] = Probe("transfer.carry")
