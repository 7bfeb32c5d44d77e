"""The messages of `shapes`."""

from __future__ import annotations

from typing import TypedDict

from . import Config, Probe


class ModelToRun(TypedDict):
    config: Config
    checkpoint: str | None  # run the model in this file, which may have been pruned since it was built from the yaml


class ShapesRequest(TypedDict):
    models: list[ModelToRun]
    size: int  # of the square image


class RowOutput(TypedDict):
    shapes: list[list[int]]  # of each tensor that it gives, without the batch
    is_list: bool


class ModelShapes(TypedDict):
    image: list[int]
    rows: list[RowOutput]
    error: str | None  # why it could not be built or run


SHAPES: Probe[ShapesRequest, list[ModelShapes]] = Probe("shapes")
