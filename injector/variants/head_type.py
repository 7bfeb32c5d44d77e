"""The parser picks the head's class branch by the blocks that it has met, so other blocks can change the head."""

from collections.abc import Iterable

from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.heads import HEADS


def ensure_same_head(graph: Graph, modules: Iterable[str], how_to_keep_one: str) -> None:
    """Refuse a change after which the model has these modules, if its head would then be another."""
    parser, head = graph.checkout.parser, graph.rows[-1].module
    if head in HEADS and not parser.passes_head_type(head):
        return
    if any(graph.gives_list(row) and graph.sets_head_type(row) for row in graph.rows):
        return  # a whole backbone has settled it
    before = sorted({row.module for row in graph.rows if parser.sets_head_type(row.module)})
    after = sorted(filter(parser.sets_head_type, modules))
    if before and not after:
        raise Refusal(
            f"this would change the head too: with no {' or '.join(before)} left, ultralytics builds YOLOv8's head",
            how_to_keep_one,
        )
    if after and not before:
        raise Refusal(
            f"this would change the head too: with {after[0]} in the model, ultralytics builds YOLO11's head",
            "Choose another block, or start from a model that has that head, such as yolo11n.",
        )
