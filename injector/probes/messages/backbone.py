"""The messages of `backbone` and of `download_backbone`."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from . import Config, Probe
from .measure import MeasuredRow


class BackboneRequest(TypedDict):
    config: Config  # its first row is the backbone, whose channels are not filled in yet


class Fitted(TypedDict):
    outcome: Literal["fitted"]
    channels: list[int]
    options: dict[str, Any]  # the row's own, with any that the model needs to take every image size
    has_weights: bool  # timm publishes some
    has_smaller_form: bool  # timm can merge its branches after training
    rows: list[MeasuredRow]  # of the whole model


Reason = Literal["no timm", "name", "build", "size", "training", "idle", "model"]


class Unfit(TypedDict):
    outcome: Literal["unfit"]
    reason: Reason
    detail: str  # for an unknown name, those that timm has


class DownloadRequest(TypedDict):
    name: str
    output: str


BACKBONE: Probe[BackboneRequest, Fitted | Unfit] = Probe("backbone")
DOWNLOAD_BACKBONE: Probe[DownloadRequest, None] = Probe("download_backbone")
