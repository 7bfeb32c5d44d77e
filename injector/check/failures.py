"""Say why a model did not build. The row that raises is often only the first to suffer from an earlier one."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from yoloinject.check.branches import IN_PLACE, branch_cure, is_unscaled, positional
from yoloinject.check.findings import NOT_KNOWN, Finding, at, row_of
from yoloinject.check.names import unknown_name
from yoloinject.check.verdicts import VERDICTS
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.stock_blocks import NOT_ONE_MAP
from yoloinject.probes.messages.trials import BuildFailure, SeenRow

OWN_BRANCH = "Give it a branch in parse_model"
MISSING_NAME = "^(NameError|ModuleNotFoundError|ImportError)"
INCOMPLETE = "Paste or install what the error names, or correct its spelling"
ON_THE_CPU = "ultralytics builds every model on the CPU: remove any .cuda(), and give GPU-only code a CPU path"
# A pattern in the error, the kind of finding, and the cure.
CURES = (
    ("blocks the network", "download", "Build it once with `yoloinject run`, so that its download is on disk"),
    (MISSING_NAME, "incomplete", INCOMPLETE),
    (r"CUDA|\bcuda\b|\bGPU\b|\bCPU\b", "device", ON_THE_CPU),
    ("more than 1 spatial element", "batch of one", "Remove that instance norm: it cannot work on a 1×1 map"),
)
NO_CHANNELS = r"^ZeroDivisionError|modulo by zero|weight of size \[(0|\d+, 0),|groups must be (a )?positive"
CLAMP = "A number is zero here. If it is a head count or a reduced number of channels, clamp it with max(..., 1)"
ABOUT_SHAPES = "channel|size|shape|dim|element|AssertionError"
GETS_A_LIST = r"'list' object has no attribute|must be Tensor, not list|invalid combination of arguments - got \(list"


def explain_failure(graph: Graph, failure: BuildFailure, observed: Sequence[SeenRow]) -> Finding:
    error = failure["error"]
    row = row_of(graph, failure["row"])
    call = observed[row.index]["call"] if row else None
    if call is None and re.match(r"NameError.*\(nn/tasks.py:", error):
        return at(None, "parser", f"building raises {error}", "Import or define that name there, or take it out")
    if not row:
        return at(None, "build", f"building raises {error}", NOT_KNOWN)
    if call is None and re.match(rf"(KeyError|AttributeError).*'{re.escape(row.module.split('.')[-1])}'", error):
        return unknown_name(graph, row)
    found = (
        _told_by_error(row, error)
        or _wrong_inputs(graph, row, error)
        or (_earlier_fault(graph, row, error, observed) if failure["running"] else None)
        or (_wrong_branch(graph, row, call, failure, observed) if call is not None else None)
    )
    if found:
        return found
    writes_zero = any(type(each) is int and each == 0 for each in row.values)
    if re.search(NO_CHANNELS, error) and not writes_zero:
        return at(row, "no channels", f"it raises {error}", CLAMP)
    if call is not None:
        return at(row, "build", f"{_spelt_call(row, call)} raises {error}", NOT_KNOWN + _signature_note(graph, row))
    return at(row, "build", f"{'it' if failure['running'] else 'parse_model'} raises {error}", NOT_KNOWN)


def _told_by_error(row: Row, error: str) -> Finding | None:
    if "more than 1 value per channel" in error:  # releases up to 8.3 measure the strides in training mode
        return at(row, "batch of one", *VERDICTS["batch of one"])
    known = (at(row, kind, f"it raises {error}", cure) for pattern, kind, cure in CURES if re.search(pattern, error))
    return next(known, None)


def _wrong_inputs(graph: Graph, row: Row, error: str) -> Finding | None:
    several, names = isinstance(row.sources, list), _forward_parameters(graph, row)
    if several and not graph.checkout.parser.main.naming(row.module) and "list indices must be" in error:
        cause = "it has several inputs, and parse_model's default rule takes one"
        return at(row, "inputs", cause, f"{OWN_BRANCH} that sets c2 and args from `[ch[x] for x in f]`")
    if len(names) > 1 and re.search(rf"forward\(\) missing .*'{names[-1]}'", error):
        arriving = "its inputs arrive as one list" if several else "it gets one input"
        cause = f"{arriving}, but its forward() takes {', '.join(names)} as {len(names)} arguments"
        cure = f"Write `def forward(self, inputs):`, and start it with `{', '.join(names)} = inputs`"
        if len(row.inputs) != len(names):
            cure += f". List {len(names)} rows in its `from`"
        return at(row, "inputs", cause, cure)
    if several and re.search(GETS_A_LIST, error) and not graph.may_be_head(row):
        cause = f"its `from` is a list, so its input is one too, and it raises {error}"
        return at(row, "inputs", cause, "Write one row in `from`, or take the list apart in forward()")
    return None


def _forward_parameters(graph: Graph, row: Row) -> list[str]:
    """Name the parameters of the class's forward() that have no default."""
    for _, definition in graph.checkout.names.lineage(graph.checkout.tasks, row.module):
        for node in definition.body:
            if isinstance(node, ast.FunctionDef) and node.name == "forward":
                names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
                return names[1 : len(names) - len(node.args.defaults)]
    return []


def _earlier_fault(graph: Graph, failing: Row, error: str, observed: Sequence[SeenRow]) -> Finding | None:
    for row in graph.rows[: failing.index]:
        seen = observed[row.index]
        if graph.gives_list(row) or graph.is_a(row, NOT_ONE_MAP | {"TorchVision"}):
            continue
        if seen["returns"] and row.index in failing.inputs:
            cause = f"it returns a {seen['returns']}, but row {failing.index} expects one tensor"
            return at(row, "outputs", cause, "Return one map, or pick one with an Index row")
        given = seen["shape"][0] if seen["stride"] and seen["shape"] else None
        recorded = seen["recorded_width"]
        if given and recorded not in (None, given) and re.search(ABOUT_SHAPES, error):
            cause = f"it gives {given} channels, but parse_model records {recorded}, so row {failing.index} fails"
            cure = f"{OWN_BRANCH} that sets c2"
            if graph.checkout.parser.main.naming(row.module):
                cure = f"Make the class give {recorded} channels, or make parse_model set c2 to what the class gives"
            return at(row, "width", cause, cure)
    return None


def _wrong_branch(
    graph: Graph, row: Row, call: list[Any], failure: BuildFailure, observed: Sequence[SeenRow]
) -> Finding | None:
    """Blame the parser only if the row has been seen to work with another branch."""
    branches = failure["working_branches"]
    if not branches:
        return None
    parser, cure = graph.checkout.parser, branch_cure(graph, row, branches)
    shape = observed[row.inputs[0]]["shape"] if row.inputs[0] >= 0 else None
    if is_unscaled(graph, row, call):
        cause = f"its branch in parse_model passes {row.arguments[0]} channels as written, and does not scale them"
        return at(row, "width", f"{cause}, so it raises {failure['error']}", cure)
    if not parser.main.naming(row.module) and branches == [IN_PLACE] and shape:
        cause = f"it is built for {call[0]} channels, as written, but its input has {shape[0]} at this scale"
        return at(row, "width", cause, cure)
    gets_written_option = row.arguments and call[1:] == row.values and not parser.scales_width(row.module)
    if gets_written_option and len(call) <= len(positional(graph, row)):
        return None  # another branch would only drop a value, which may itself be the fault
    cause = f"{_spelt_call(row, call)} raises {failure['error']}{_signature_note(graph, row)}"
    return at(row, "arguments", cause, cure)


def _spelt_call(row: Row, call: list[Any]) -> str:
    return f"{row.module}({', '.join(map(repr, call))})"


def _signature_note(graph: Graph, row: Row) -> str:
    names = ", ".join(each.name for each in positional(graph, row))
    return f". The class is {row.module}({names})" if names else ""
