"""Set a model's number of classes, wherever the model takes it from."""

from yoloinject.errors import Refusal
from yoloinject.model.draft import Draft
from yoloinject.model.graph import Graph


def set_class_count(graph: Graph, draft: Draft, count: int) -> None:
    """Set `nc`, and make a head that has its own number, as in `Detect, [80]`, read `nc` instead."""
    head = graph.head(graph.rows[-1])
    if head and head.family == "-world" and count != draft.document.config.get("nc"):
        cure = "Leave out --nc. Training takes the classes from your data."
        raise Refusal("ultralytics cannot build a YOLO-World yaml with another nc", cure)
    draft.set_key("nc", count)
    for row in graph.rows:
        if graph.kind(row) != "head" or "nc" in row.arguments:
            continue
        if not row.arguments or not graph.takes_classes_first(row):
            raise Refusal(
                f"--nc has no effect on row {row.index} ({row.module}), which does not read `nc`",
                "Leave out --nc, or write nc among that row's arguments.",
            )
        draft.replace(draft.node(row), row.module, ["nc", *row.arguments[1:]])
