"""The messages of `measure`."""

from __future__ import annotations

from typing import TypedDict

from . import Config, Probe


class MeasureRequest(TypedDict):
    configs: list[Config]
    size: int  # of the square image


class MeasuredMap(TypedDict):
    channels: int
    stride: int


class MeasuredRow(TypedDict):
    name: str
    parameters: int
    structure: int  # a checksum of every part's class and settings
    shape: list[int] | None  # channels, height and width; None where the output is not one feature map
    stride: int | None
    maps: list[MeasuredMap]  # the one that it gives, or each of a list; none for the head


ANY_STRIDE = 256  # an image size that every stock stride divides
MEASURE: Probe[MeasureRequest, list[list[MeasuredRow]]] = Probe("measure")
