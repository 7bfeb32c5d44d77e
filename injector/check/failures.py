"""Say why a model did not build. The row that raises is often only the first to suffer from an earlier one."""

import re
from collections.abc import Sequence
from typing import Any

from yoloinject.check.arguments import positional
from yoloinject.check.findings import Finding, at, row_of
from yoloinject.check.names import unknown_name
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.stock_blocks import NOT_ONE_MAP
from yoloinject.probes.messages.trials import BuildFailure, SeenRow

OWN_BRANCH = "Give it a branch in parse_model"
INCOMPLETE = "Paste or install what it names too: the class needs more than was copied"
# A pattern in the error, the kind of finding, and the cure.
CURES = (
    ("blocks the network", "download", "Build it once behind `yoloinject run`, so that its download is on disk"),
    ("^(NameError|ModuleNotFoundError|ImportError)", "incomplete", INCOMPLETE),
    (r"CUDA|\bcuda\b|\bGPU\b|\bCPU\b", "device", "Give it a CPU path: ultralytics measures strides on the CPU"),
    (
        r"^ZeroDivisionError|modulo by zero|weight of size \[(0|\d+, 0),|to be at least 1|must be (a )?positive",
        "no channels",
        "A head count or a reduced width rounds down to zero at this width: clamp it with max(..., 1)",
    ),
)


def explain_failure(graph: Graph, failure: BuildFailure, observed: Sequence[SeenRow]) -> Finding:
    error = failure["error"]
    row = row_of(graph, failure["row"])
    if not row:
        return at(None, "build", f"building raises {error}", "Check the yaml's top-level keys, and its last row")
    call = observed[row.index]["call"]
    if call is None and re.match(rf"(KeyError|AttributeError).*'{re.escape(row.module.split('.')[-1])}'", error):
        return unknown_name(graph, row)
    for pattern, kind, cure in CURES:
        if re.search(pattern, error):
            return at(row, kind, f"it raises {error}", cure)
    if isinstance(row.sources, list) and not graph.checkout.parser.main.naming(row.module) and call is None:
        cause = "it has several inputs, and parse_model's default rule takes one"
        return at(row, "inputs", cause, f"{OWN_BRANCH} that sets c2 from `[ch[x] for x in f]`")
    if failure["running"] and (earlier := _earlier_fault(graph, row, observed)):
        return earlier
    if call is None:
        return at(row, "build", f"parse_model raises {error}", "Check the row's `from` and its arguments")
    return _wrong_call(graph, row, call, error, observed)


def _earlier_fault(graph: Graph, failing: Row, observed: Sequence[SeenRow]) -> Finding | None:
    for row in graph.rows[: failing.index]:
        seen = observed[row.index]
        if graph.gives_list(row) or graph.is_a(row, NOT_ONE_MAP | {"TorchVision"}):
            continue
        if seen["returns"] and row.index in failing.inputs:
            cause = f"it returns a {seen['returns']}, but row {failing.index} expects one tensor"
            return at(row, "outputs", cause, "Return one map, or pick one with an Index row")
        if seen["stride"] and seen["shape"] and seen["recorded_width"] not in (None, seen["shape"][0]):
            cause = f"it gives {seen['shape'][0]} channels, but parse_model records {seen['recorded_width']}"
            return at(row, "width", f"{cause}, so row {failing.index} fails", f"{OWN_BRANCH} that sets c2")
    return None


def _wrong_call(graph: Graph, row: Row, call: list[Any], error: str, observed: Sequence[SeenRow]) -> Finding:
    parser, parameters = graph.checkout.parser, positional(graph, row)
    input_shape = observed[row.inputs[0]]["shape"] if 0 <= row.inputs[0] < row.index else None
    width = input_shape[0] if input_shape else None
    listed = parser.main.naming(row.module)
    if not listed and width and call and type(call[0]) is int and call[0] != width and "." not in row.module:
        cause = f"it is built for {call[0]} channels, as written, but its input has {width} at this scale"
        return at(row, "width", cause, f"{OWN_BRANCH} with `args = [ch[f], *args[1:]]`")
    cause = f"{row.module}({', '.join(map(repr, call))}) raises {error}"
    if not parameters:
        return at(row, "build", cause, "Correct the row's arguments, or the class")
    names = f"{row.module}({', '.join(each.name for each in parameters)})"
    if parser.scales_width(row.module) and len(parameters) == 1:
        cure = f"It is {names}, but its test in parse_model passes two widths. {OWN_BRANCH} with `args = [ch[f]]`"
        return at(row, "arguments", cause, cure)
    return at(row, "build", cause, f"Match the row's arguments and inputs to {names}, or correct the class")
