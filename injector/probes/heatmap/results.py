"""Read ultralytics' `Results`."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image

from ..messages.heatmap import Found, Points

VISIBLE = 0.5  # a keypoint with less confidence is not drawn


def boxes_of(result: Any) -> Any:
    rotated = getattr(result, "obb", None)
    return result.boxes if rotated is None else rotated


def detections_in(result: Any) -> list[Found]:
    boxes, outlines = boxes_of(result), _outlines(result)
    return [
        Found(
            name=str(result.names[int(boxes.cls[index])]),
            confidence=float(boxes.conf[index]),
            corners=_corners(boxes, index),
            outline=outlines[index] if outlines else [],
            keypoints=_keypoints(result, index),
        )
        for index in range(len(boxes))
    ]


def picture_of(result: Any, side: int) -> Any:
    """Return the image in RGB, with `side` pixels on its longer side."""
    pixels = np.atleast_3d(result.orig_img)
    pixels = pixels[..., 2::-1] if pixels.shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)
    image = Image.fromarray(np.ascontiguousarray(pixels, np.uint8))
    width, height = (max(1, round(each * side / max(image.size))) for each in image.size)
    return np.asarray(image.resize((width, height)))


def _corners(boxes: Any, index: int) -> Points:
    if hasattr(boxes, "xyxyxyxy"):
        corners: Points = boxes.xyxyxyxy[index].tolist()
        return corners
    left, top, right, bottom = boxes.xyxy[index].tolist()
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def _outlines(result: Any) -> list[Points]:
    masks = result.masks
    if masks is None:
        return []
    if hasattr(type(masks), "xy"):
        return [points.tolist() for points in masks.xy]
    # The first releases give an outline only in fractions of the image.
    return [(points * result.orig_shape[1::-1]).tolist() for points in masks.segments]


def _keypoints(result: Any, index: int) -> Points:
    keypoints = getattr(result, "keypoints", None)
    points = [] if keypoints is None else keypoints.data[index].tolist()
    return [point[:2] for point in points if len(point) == 2 or point[2] >= VISIBLE]
