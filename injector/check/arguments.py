"""Arguments that land in other parameters than the row means them for."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from yoloinject.check.branches import branch_cure, names_channels, one_width_branches, positional
from yoloinject.check.findings import Finding, at
from yoloinject.checkout.signatures import Parameter
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.heads import HEADS
from yoloinject.model.ignored_options import ignored_option

EXPONENT_FORM = re.compile(r"([-+]?\d+)\.?(\d*)[eE]([-+]?)(\d+)")
ANY_TYPE = {"act", "bias"}  # a flag by default, but a module or a name will do
MOST_REPEATS = 24  # a larger number is more likely a count of channels


def argument_findings(graph: Graph, calls: Mapping[int, list[Any]]) -> Iterator[Finding]:
    """`calls` holds what the parser passed to the rows that it got to. The others are worked out where they can be."""
    for row in graph.rows:
        found = (
            _anchors(graph, row)
            or _concat_axis(row)
            or _overwritten_options(graph, row)
            or _ignored_option(graph, row)
            or _scaled_option(graph, row, calls)
            or _wrong_type(graph, row, calls)
        )
        if found:
            yield found
        yield from _numbers_read_as_text(row)


def _spelt(row: Row, repeats: int, arguments: list[Any]) -> str:
    return f"[{row.sources}, {repeats}, {row.module}, {arguments}]".replace("'", "")


def _numbers_read_as_text(row: Row) -> Iterator[Finding]:
    """YAML 1.1 needs a dot and a signed exponent. The parser makes up for that, but not inside a list or a mapping."""
    for text in _strings_in([each for each in row.arguments if not isinstance(each, str)]):
        if found := EXPONENT_FORM.fullmatch(text):
            whole, fraction, sign, exponent = found.groups()
            cause = f"ultralytics reads {text} here as text, not as a number"
            yield at(row, "arguments", cause, f"Write {whole}.{fraction or 0}e{sign or '+'}{exponent}")


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)


def _anchors(graph: Graph, row: Row) -> Finding | None:
    """Catch a head row from the YOLOv5 or YOLOv7 repository, whose second argument is the anchors or their name."""
    parameters = positional(graph, row)
    if not graph.head(row) or len(row.arguments) < 2 or not parameters:
        return None
    second = row.arguments[1]
    is_table = isinstance(second, list) and second and all(isinstance(each, list) for each in second)
    takes_anchors = any("anchor" in each.name for each in parameters)
    if takes_anchors or not (second == "anchors" or (is_table and row.module in HEADS)):
        return None
    cause = f"this is a YOLOv5 head with anchors, and the {row.module} of this checkout takes none"
    right = _spelt(row, row.repeats, [row.arguments[0], *row.arguments[2:]])
    return at(row, "arguments", cause, f"Write {right}. The model is then anchor-free, as yolov5nu is")


def _concat_axis(row: Row) -> Finding | None:
    """Catch the number of inputs, written where the axis belongs."""
    if row.module != "Concat" or row.arguments not in ([0], [2], [3], [4]):
        return None
    cause = f"its argument is the axis to join along, and the channels are axis 1, not {row.arguments[0]}"
    return at(row, "arguments", cause, f"Write {_spelt(row, row.repeats, [1])}")


def _overwritten_options(graph: Graph, row: Row) -> Finding | None:
    ruled = graph.is_a(row, {"C3k2"}) and graph.checkout.parser.has_scale_rule(row.module, graph.model.scale)
    if ruled and graph.model.scale and len(row.arguments) > 1 and isinstance(row.arguments[1], dict):
        cause = f"at scale {graph.model.scale}, parse_model overwrites the second argument, so the options are lost"
        right = _spelt(row, row.repeats, [row.arguments[0], True, *row.arguments[1:]])
        return at(row, "arguments", cause, f"Write {right}")
    return None


def _ignored_option(graph: Graph, row: Row) -> Finding | None:
    if ignored := ignored_option(graph, row):
        return at(row, "arguments", ignored.cause, f"Write {_spelt(row, row.repeats, ignored.arguments)}")
    return None


def _scaled_option(graph: Graph, row: Row, calls: Mapping[int, list[Any]]) -> Finding | None:
    """Catch a class with one channel argument that is listed among the convolutions, which are given two."""
    parameters = positional(graph, row)
    if not graph.checkout.parser.scales_width(row.module) or len(parameters) < 2 or not row.arguments:
        return None
    second = parameters[1]
    if not isinstance(second.value, int | float) or names_channels(second):
        return None
    cause = f"parse_model scales {row.arguments[0]} as output channels, and passes it as `{second.name}`"
    branches = one_width_branches(graph, row, calls.get(row.index, []))
    return at(row, "arguments", cause, branch_cure(graph, row, branches))


def _wrong_type(graph: Graph, row: Row, calls: Mapping[int, list[Any]]) -> Finding | None:
    if row.index in calls:
        parameters, values = positional(graph, row), calls[row.index]
    elif graph.checkout.parser.scales_width(row.module):
        parameters, values = graph.parameters(row.module), row.values
        values = [None if isinstance(each, str) else each for each in values]  # such as `nc`, which the parser fills in
    else:
        return None
    if row.module in graph.checkout.injected_classes:
        values = [each for each in values if not isinstance(each, dict)]
    pairs = zip(parameters, values, strict=False)
    wrong = [
        f"{value!r} is passed as `{each.name}` (default {each.value})" for each, value in pairs if _clash(each, value)
    ]
    if not wrong:
        return None
    cure = f"Give the arguments in the order {', '.join(each.name for each in graph.parameters(row.module))}"
    if not graph.checkout.parser.scales_width(row.module):
        cure = f"Match the arguments to {row.module}({', '.join(each.name for each in parameters)})"
    elif _holds_repeat_count(graph, row):
        width, repeats, *rest = row.arguments
        cure = f"The repeat count belongs before the name: {_spelt(row, repeats, [width, *rest])}"
    return at(row, "arguments", " and ".join(wrong), cure)


def _holds_repeat_count(graph: Graph, row: Row) -> bool:
    """Tell whether the second argument may be a repeat count, and the others suit their parameters without it."""
    if not graph.checkout.parser.takes_repeats(row.module) or len(row.arguments) < 2:
        return False
    _, count, *rest = row.values
    others_suit = not any(map(_clash, graph.parameters(row.module)[1:], rest))
    return type(count) is int and 0 < count <= MOST_REPEATS and others_suit


def _clash(parameter: Parameter, value: object) -> bool:
    default = parameter.value
    if value is None or parameter.name in ANY_TYPE:
        return False
    if isinstance(default, bool):
        return value not in (0, 1)
    if isinstance(default, int | float):
        # A fraction may be a ratio, but is never a count of groups or repeats, a kernel or a stride.
        fraction = isinstance(value, float) and not value.is_integer() and parameter.name in ("g", "n", "k", "s")
        return isinstance(value, bool | dict) or fraction
    return False
