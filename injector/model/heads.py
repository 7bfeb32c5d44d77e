"""What a head is: ultralytics' own heads, each with its task, and those that are derived or copied from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Task = Literal["detect", "segment", "pose", "obb", "classify", "semantic", "depth"]


@dataclass(frozen=True)
class Head:
    task: Task
    family: str = ""  # the word that its file's name needs, for `yolo` to pick the right model class
    front_end: str = "YOLO"  # the class with which to load it in Python
    reads_levels: bool = True  # it takes a list of maps, one for each stride
    has_classes: bool = True  # its first argument is the number of classes


HEADS = {
    **dict.fromkeys(("Detect", "v10Detect"), Head("detect")),
    **dict.fromkeys(("Segment", "Segment26"), Head("segment")),
    **dict.fromkeys(("Pose", "Pose26"), Head("pose")),
    **dict.fromkeys(("OBB", "OBB26"), Head("obb")),
    **dict.fromkeys(("YOLOESegment", "YOLOESegment26"), Head("segment", family="yoloe")),
    "YOLOEDetect": Head("detect", family="yoloe"),
    "WorldDetect": Head("detect", family="-world"),
    "RTDETRDecoder": Head("detect", family="rtdetr", front_end="RTDETR"),
    "Classify": Head("classify", reads_levels=False),
    "SemanticSegment": Head("semantic"),
    "Depth": Head("depth", has_classes=False),
}
FAMILIES = {head.family for head in HEADS.values() if head.family}

# ultralytics' own sample data set for each task.
SAMPLE_DATA: dict[Task, str] = {
    "detect": "coco8.yaml",
    "segment": "coco8-seg.yaml",
    "pose": "coco8-pose.yaml",
    "obb": "dota8.yaml",
    "classify": "imagenet10",
    "semantic": "cityscapes8.yaml",
    "depth": "depth8.yaml",
}

# The order in which ultralytics looks for these in a head's name, so that DetectDecomposed is no pose head.
NAMESAKES = ("Classify", "Detect", "SemanticSegment", "Segment", "Pose", "OBB", "Depth", "RTDETRDecoder")


def stock_head(lineage: Sequence[str]) -> Head | None:
    """Return the stock head that a class is or derives from. `lineage` is its name, and then its ancestors'."""
    return next((HEADS[name] for name in lineage if name in HEADS), None)


def head_by_name(name: str) -> Head | None:
    """Return the stock head that a pasted copy is named after, such as Detect for Detect_DyHead."""
    return next((HEADS[stock] for stock in NAMESAKES if stock.lower() in name.lower()), None)


def is_named_like_a_head(name: str) -> bool:
    return bool(head_by_name(name) or re.search("head|decoder", name, re.IGNORECASE))
