"""The three parts of a model: its backbone, its neck and its head. Level 3 is P3, where the stride is 8."""

from collections.abc import Iterable
from dataclasses import dataclass

from yoloinject.errors import Refusal
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph, stage_name
from yoloinject.model.heads import head_by_name

CURE = "Start from a model with a backbone, a neck and one head that reads several levels, such as yolo11n."


@dataclass(frozen=True)
class Anatomy:
    backbone: list[Row]
    stages: dict[int, Row]  # the backbone's output at each level, finest first; at P5 that is after SPPF and C2PSA
    neck: list[Row]  # every row between the backbone and the head; there may be none
    head: Row
    head_inputs: dict[int, Row]  # the row that the head reads at each level, finest first

    @property
    def levels(self) -> list[int]:
        """Return the head's levels, finest first."""
        return list(self.head_inputs)


def anatomy_of(graph: Graph) -> Anatomy:
    """Take a model apart, or refuse one that has no such parts. It is built only to get past an unknown block."""
    *body, head = graph.rows
    _ensure_one_head(graph)
    _ensure_connected(graph)
    backbone = [row for row in body if row.section != "head"]
    neck = [row for row in body if row.section == "head"]
    return Anatomy(backbone, _stages(graph, backbone, [*neck, head]), neck, head, _head_inputs(graph))


def level_of(graph: Graph, row: Row) -> int | None:
    """Return the level of a row's output. A row has none if it gives several maps, or a stride such as 12."""
    if not graph.gives_one_map(row):
        return None
    try:
        name = stage_name(graph.stride(row.index))
    except Refusal as refusal:
        raise Refusal(refusal.cause, "Run `yoloinject check` on it, and correct what that finds.") from refusal
    return int(name.removeprefix("P")) if name else None


def levels_text(levels: Iterable[int]) -> str:
    """Return P3-P5 for the levels 3, 4 and 5, and P3,P5 where one is left out."""
    ordered = sorted(levels)
    if len(ordered) > 1 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"P{ordered[0]}-P{ordered[-1]}"
    return ",".join(f"P{level}" for level in ordered)


def _ensure_one_head(graph: Graph) -> None:
    *body, last = graph.rows
    name, head = graph.model.name, graph.head(last)
    if head and not head.reads_levels:
        raise Refusal(f"{name} is a classifier, which has no neck and no levels", CURE)
    if last.section != "head" or not isinstance(last.sources, list):
        raise Refusal(f"{name} ends in {last.module}, which is not a head that reads a list of levels", CURE)
    for row in body:
        is_pasted_head = row.module not in graph.checkout.injected_classes and head_by_name(row.module)
        if graph.head(row) or (is_pasted_head and not any(row.index in each.inputs for each in graph.rows)):
            raise Refusal(f"{name} has several heads: row {row.index} ({row.module}) and row {last.index}", CURE)


def _ensure_connected(graph: Graph) -> None:
    if row := next((row for row in graph.rows if row.stray_inputs), None):
        raise Refusal(
            f"row {row.index} of {graph.model.name} reads row {row.stray_inputs[0]}, which does not come before it",
            "Correct that `from`.",
        )


def _stages(graph: Graph, backbone: list[Row], rest: list[Row]) -> dict[int, Row]:
    """Return the last row at each level. Where the neck reads an earlier one, the last belongs to the next stage."""
    read = {source for row in rest for source in row.inputs}
    stages: dict[int, Row] = {}
    for row in sorted(backbone, key=lambda row: row.index in read):
        if (level := level_of(graph, row)) is not None:
            stages[level] = row
    return dict(sorted(stages.items()))


def _head_inputs(graph: Graph) -> dict[int, Row]:
    name, inputs = graph.model.name, dict[int, Row]()
    for row in (graph.rows[source] for source in graph.rows[-1].inputs):
        level = level_of(graph, row)
        if level is None:
            raise Refusal(f"the head of {name} reads row {row.index} ({row.module}), which is not one level", CURE)
        if level in inputs:
            raise Refusal(f"the head of {name} reads P{level} twice: rows {inputs[level].index} and {row.index}", CURE)
        inputs[level] = row
    return dict(sorted(inputs.items()))
