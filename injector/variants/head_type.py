"""The parser picks the head's class branch by the blocks that it has met, so other blocks can change the head."""

from collections.abc import Iterable

from yoloinject.edits.head_type import HEAD_KEY, has_own_block, reads_head_key
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.heads import HEADS
from yoloinject.slots.block import SLOT as BLOCK

KEY_NOTE = f"The line `{HEAD_KEY}` keeps the head as it is. Do not delete it from the yaml."


def keep_head_type(
    graph: Graph, modules: Iterable[str], placed: Iterable[str], how_to_keep_one: str
) -> dict[str, bool]:
    """Return the keys that a model of these `modules` needs. Only a user's block brings the line that reads them."""
    injected = filter(None, map(graph.checkout.injected_classes.get, placed))
    if any(has_own_block(record, BLOCK.name) for record, _ in injected):
        return _keys_for_same_head(graph, modules)
    _ensure_same_head(graph, modules, how_to_keep_one)
    return {}


def _ensure_same_head(graph: Graph, modules: Iterable[str], how_to_keep_one: str) -> None:
    """Refuse a change after which the model has these modules, if its head would then be another."""
    before, after = _deciding_blocks(graph, modules)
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


def _keys_for_same_head(graph: Graph, modules: Iterable[str]) -> dict[str, bool]:
    """Return the top-level key that keeps the head as it is, if a model of these modules needs it."""
    before, after = _deciding_blocks(graph, modules)
    if bool(before) == bool(after):
        return {}
    if not reads_head_key(graph.checkout):
        cause = "this would change the head too, and parse_model lacks the line that prevents it"
        raise Refusal(cause, "Run `yoloinject sync` first.")
    return {HEAD_KEY: not before}


def ensure_head_key_is_read(graph: Graph) -> None:
    """A base may bring the key to a checkout that would ignore it without a word."""
    checkout, has_key = graph.checkout, HEAD_KEY in graph.model.document.config
    if has_key and checkout.parser.passes_head_type(graph.rows[-1].module) and not reads_head_key(checkout):
        raise Refusal(
            f"{graph.model.name} has the line `{HEAD_KEY}`, and parse_model does not read it, so the head may change",
            "Run `yoloinject sync` first. If the model has no block from your own file, delete that line.",
        )


def _deciding_blocks(graph: Graph, modules: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the blocks that choose YOLO11's head, in the model as it is and among these modules."""
    parser, head = graph.checkout.parser, graph.rows[-1].module
    has_one_type = head in HEADS and not parser.passes_head_type(head)
    by_backbone = any(graph.gives_list(row) and graph.sets_head_type(row) for row in graph.rows)
    if has_one_type or by_backbone or HEAD_KEY in graph.model.document.config:
        return [], []
    before = sorted({row.module for row in graph.rows if parser.sets_head_type(row.module)})
    return before, sorted(filter(parser.sets_head_type, modules))
