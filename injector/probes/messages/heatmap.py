"""The messages of `heatmap.run`.

Its pixels do not fit in an answer. For image number N it writes `N.npz` and then `N.json`, a `Look`, into its folder.
The arrays are `image` (height, width, RGB) and `heat` (model, height, width), both from 0 to 255.
"""

from __future__ import annotations

from typing import List, Literal, TypedDict

from . import Probe

Method = Literal["layercam", "activation"]
Reason = Literal["unreadable", "task", "class", "row", "fails"]
Points = List[List[float]]  # x and y, in the pixels of the image as ultralytics reads it

TASKS = ("detect", "segment", "pose", "obb")  # those with detections
CONFIDENCE = 0.25  # as in `yolo predict`


class HeatModel(TypedDict):
    checkpoint: str
    rows: list[int] | None  # whose outputs are shown; None for the head's inputs


class HeatmapRequest(TypedDict):
    models: list[HeatModel]
    images: list[str]
    method: Method
    classes: list[str]  # names or numbers; none for all
    conf: float
    imgsz: int | None  # None for the size that each model was trained at
    device: str | None
    side: int  # the longer side of the arrays


class Found(TypedDict):
    name: str
    confidence: float
    corners: Points  # four, so that a box may be rotated
    outline: Points  # of its mask
    keypoints: Points


class Seen(TypedDict):
    """What one model makes of one image."""

    detections: list[Found]
    imgsz: int
    rows: list[int]
    levels: list[int]  # of those rows' maps, finest first: 3 for P3


class Look(TypedDict):
    width: int
    height: int
    models: list[Seen]  # none if the image cannot be read


class Refused(TypedDict):
    model: int  # its index in the request
    reason: Reason
    detail: str


HEATMAP: Probe[HeatmapRequest, Refused | None] = Probe("heatmap.run")
