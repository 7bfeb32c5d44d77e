"""The parser ignores the first argument of an injected layer's row. An option that is written there is lost."""

from dataclasses import dataclass
from typing import Any

from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.spelling import bare
from yoloinject.slots.layer import SLOT as LAYER

USUAL_CHANNELS = 32  # from here on, a number is more likely channels than a kernel size or a reduction
SMALLEST_SCALE = 0.25  # of the channels that a yaml writes


@dataclass(frozen=True)
class IgnoredOption:
    cause: str
    arguments: list[Any]  # those to write instead


def ignored_option(graph: Graph, row: Row) -> IgnoredOption | None:
    if graph.slot_of(row.module) is not LAYER or not row.arguments or _may_be_channels(graph, row):
        return None
    options = graph.parameters(row.module)[1:]
    cause = f"its first argument stands for the channels, so {bare(row.arguments[0])} is ignored"
    if isinstance(row.arguments[0], dict):
        return IgnoredOption(cause, ["None", *row.arguments])
    if not options:
        return IgnoredOption(f"{cause}, and it has no options", [])
    if len(row.arguments) > len(options):  # every option has a value, so the first argument only fills the position
        return None
    return IgnoredOption(f"{cause} and does not set `{options[0].name}`", ["None", *row.arguments])


def _may_be_channels(graph: Graph, row: Row) -> bool:
    """People write the yaml's channels, or the real ones at some scale, or those of another row."""
    value = row.values[0]
    if type(value) is not int:
        return value is None
    if value >= USUAL_CHANNELS or row.stray_inputs or (graph.is_stem(row) and value in (1, 3, 4)):
        return True
    written = graph.outputs[row.index][0].width
    return value == written or (value % 8 == 0 and value >= (written or 0) * SMALLEST_SCALE)
