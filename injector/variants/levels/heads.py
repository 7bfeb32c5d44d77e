"""What each kind of head needs of its levels."""

import ast
import re

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.anatomy import levels_text
from yoloinject.model.graph import Graph

MASK_LEVEL = 3  # Segment draws its prototypes from its first input, at twice that size: from P3, at stride 4


def head_order(graph: Graph, levels: list[int]) -> list[int]:
    """Return the order in which the head must read these levels, or refuse levels that it cannot work with."""
    row, name, wanted = graph.rows[-1], graph.model.name, levels_text(levels)
    head, order = graph.head(row), levels
    if graph.task in ("semantic", "depth"):
        raise Refusal(
            f"{name} ends in {row.module}, which gives one map at a fixed stride, and has no detection levels",
            "Leave --levels and --trim-backbone out.",
        )
    is_run = levels == list(range(levels[0], levels[-1] + 1))
    is_yoloe = bool(head and head.family == "yoloe")
    if is_yoloe and not (is_run and len(levels) == 3):
        raise Refusal(
            f"the head of {name} needs exactly three consecutive levels for its visual prompts, and not {wanted}",
            "Use three, or start from a model that is not YOLOE.",
        )
    joins_levels = is_yoloe or graph.is_a(row, {"Segment26"})
    if joins_levels and not is_run:
        raise Refusal(
            f"{row.module} makes its masks from consecutive levels, and not from {wanted}", "Do not skip a level."
        )
    if graph.task == "segment" and levels[0] != MASK_LEVEL and _fixes_mask_stride(graph.checkout):
        if joins_levels or MASK_LEVEL not in levels:
            raise Refusal(
                f"with {wanted}, {row.module} would give masks at stride {2 ** (levels[0] - 1)}, and this ultralytics "
                "validates only masks at stride 4, so training would stop at its first validation",
                "Start the levels at P3. For P2 beside P3, use a model with the Segment head, such as yolo11n-seg.",
            )
        order = sorted(levels, key=lambda level: level < MASK_LEVEL)
    return order


def _fixes_mask_stride(checkout: Checkout) -> bool:
    """Tell whether the validator takes the image to be four times the size of the prototypes."""
    source = checkout.names.scan(checkout.package / "models" / "yolo" / "segment" / "val.py")
    return bool(source and re.search(r"4 \* \w+ for \w+ in proto\.shape", ast.unparse(source.tree)))
