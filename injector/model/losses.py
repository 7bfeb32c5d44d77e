"""The losses that a yaml chooses, and which models can have them."""

from collections.abc import Collection

from yoloinject.errors import Refusal
from yoloinject.model.document import Document
from yoloinject.model.graph import Graph
from yoloinject.model.spelling import flow
from yoloinject.modules.loss.options import KEY


def loss_line(document: Document) -> str | None:
    """Spell the key that chooses a model's losses, if it has one."""
    return f"{KEY}: {flow(document.config[KEY])}" if KEY in document.config else None


def unsuitable_head(graph: Graph, terms: Collection[str]) -> Refusal | None:
    """Say why a model cannot have a `box` or a `cls` loss, if it cannot. An unknown head is judged when it is built."""
    row = graph.rows[-1]
    head = graph.head(row)
    if not head:
        return None
    if head.family == "rtdetr":
        cause = "RT-DETR matches its predictions to the objects with a criterion of its own"
        return Refusal(f"{cause}, which these losses do not fit", "Use a model with a YOLO head.")
    if head.task not in ("detect", "segment", "pose", "obb"):
        cause = f"{graph.model.name} is a {head.task} model, and its loss has no boxes and no scores for anchors"
        return Refusal(cause, "These losses are for detect, segment, pose and OBB models.")
    if head.task == "obb" and "box" in terms:
        cause = f"{graph.model.name} has rotated boxes, and these box losses are for upright ones"
        return Refusal(cause, "A class loss, such as slide, works there.")
    return None
