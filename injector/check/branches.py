"""The branches of `parse_model` that may suit a class added by hand, and what the wrong one does."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from yoloinject.check.findings import Finding, at
from yoloinject.checkout.signatures import Parameter, signature
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.stock_blocks import STOCK
from yoloinject.probes.messages.trials import SeenRow

IN_FRONT = "c2 = ch[f]; args = [ch[f], *args]"
IN_PLACE = "c2 = ch[f]; args = [ch[f], *args[1:]]"
SCALED = "c2 = make_divisible(min(args[0], max_channels) * width, 8); args = [ch[f], c2, *args[1:]]"
BOTH_FROM_INPUT = "c2 = ch[f]; args = [ch[f], c2, *args]"

CHANNEL_WORDS = re.compile("c2|c_|cm|out|ou[pc]|dim|ch|planes|width|feat|filters|^nc$|^c$")
OTHER_WORDS = re.compile("dropout|patch|branch")  # which hold such letters by chance
LARGEST_OPTION = 64  # a larger number is not tried as one: as a kernel's size it could take all the memory


def positional(graph: Graph, row: Row) -> list[Parameter]:
    return [each for each in signature(graph.checkout, row.module) or [] if each.positional]


def names_channels(parameter: Parameter) -> bool:
    return bool(CHANNEL_WORDS.search(OTHER_WORDS.sub("", parameter.name)))


def branches_to_try(graph: Graph, row: Row) -> list[str]:
    if not _is_added_by_hand(graph, row):
        return []
    if _takes_output_channels(graph, row):
        return [SCALED] if _may_be_channels(row) else [BOTH_FROM_INPUT]
    branches = one_width_branches(graph, row)
    return [IN_PLACE] if IN_PLACE in branches and row.arguments[0] > LARGEST_OPTION else branches


def one_width_branches(graph: Graph, row: Row, call: Sequence[Any] = ()) -> list[str]:
    """For a class that takes only its input's channels. There are two where the row's first number may be either."""
    if not _may_be_channels(row):
        return [IN_FRONT]
    options, first = positional(graph, row)[1:], row.arguments[0]
    written_input = graph.outputs[row.inputs[0]][0].width if 0 <= row.inputs[0] < row.index else None
    if len(row.arguments) > len(options):
        return [IN_PLACE]
    if first == options[0].value:
        return [IN_FRONT]
    scales_to_input = len(call) > 1 and call[0] == call[1]
    return [IN_PLACE] if first == written_input or scales_to_input else [IN_PLACE, IN_FRONT]


def branch_cure(graph: Graph, row: Row, branches: Sequence[str]) -> str:
    parser = graph.checkout.parser
    if parser.scales_width(row.module):
        start = "Take the class out of the set that holds Conv in parse_model, and give it a branch with"
    elif parser.main.naming(row.module):
        start = "Change its branch in parse_model to"
    else:
        start = "Give it a branch in parse_model with"
    if len(branches) == 1:
        return f"{start} `{branches[0]}`"
    return f"{start} `{IN_PLACE}` if {row.arguments[0]} means its channels, or else `{IN_FRONT}`"


def unscaled_findings(graph: Graph, seen: Sequence[SeenRow]) -> Iterator[Finding]:
    """Find the rows that run, but with the same channels at every scale."""
    document = graph.model.document
    scale = document.scales.get(graph.model.scale)
    multiple = scale[1] if scale else document.config.get("width_multiple", 1)
    for row, saw in zip(graph.rows, seen, strict=True):
        gives_as_written = saw["shape"] and saw["shape"][:1] == row.arguments[:1] == [saw["recorded_width"]]
        if multiple != 1 and gives_as_written and is_unscaled(graph, row, saw["call"] or []):
            cause = f"its branch in parse_model does not scale its {row.arguments[0]} channels by {multiple}"
            yield at(row, "width", cause, branch_cure(graph, row, [SCALED]), warning=True)


def is_unscaled(graph: Graph, row: Row, call: Sequence[Any]) -> bool:
    """Tell whether a branch of the class's own has passed on the output channels as they are written."""
    parser = graph.checkout.parser
    has_branch = parser.main.naming(row.module) and not parser.scales_width(row.module)
    return bool(has_branch) and branches_to_try(graph, row) == [SCALED] and list(call[1:]) == row.values


def _is_added_by_hand(graph: Graph, row: Row) -> bool:
    known = row.module in STOCK or row.module in graph.checkout.injected_classes
    return not known and not isinstance(row.sources, list) and bool(positional(graph, row))


def _takes_output_channels(graph: Graph, row: Row) -> bool:
    parameters = positional(graph, row)
    return len(parameters) > 1 and names_channels(parameters[1])


def _may_be_channels(row: Row) -> bool:
    return bool(row.arguments) and type(row.arguments[0]) is int and row.arguments[0] > 0 and row.arguments[0] % 8 == 0
