"""Maps of the wrong size, and the row at which they went wrong."""

import re
from collections.abc import Iterator

from yoloinject.check.counterparts import Counterparts
from yoloinject.check.findings import Finding, at
from yoloinject.check.wiring import HEADS_OF_LEVELS, RENUMBER, Strides
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph

RESTORE = "If a block replaced a stride-2 Conv, put the Conv back and add the block as a row of its own"
KEEP_STRIDE = "if you replaced one, keep its stride"
STAGE_COMMENT = re.compile(r"#.*\bP\d/(\d+)")
START_OF_STAGE = re.compile(r"#\s*\d+-P\d/\d+")  # how stock yamls mark the row that halves the map
DISABLED_HALVING = re.compile(r"\s*#\s*-\s*\[.*(Conv, *\[\d+, *\d, *2\b|#\s*\d+-P\d/\d+)")
TRIMMED = re.compile("^trim.backbone = true", re.MULTILINE)
USUAL_DEEPEST_STRIDE = 32


def stride_findings(graph: Graph, strides: Strides, counterparts: Counterparts | None) -> Iterator[Finding]:
    head = graph.rows[-1]
    for row in graph.rows:
        found = [strides[source] if 0 <= source < row.index else None for source in row.inputs]
        if None in found or len(found) < 2:
            continue
        listed = ", ".join(f"row {source} has {stride:g}" for source, stride in zip(row.inputs, found, strict=True))
        if graph.joins_maps(row) and len(set(found)) > 1:
            if culprit := _culprit(graph, strides, counterparts, row.index):
                blamed, cause, cure = culprit
                yield at(blamed, "stride", f"{cause}, so row {row.index} joins maps of two sizes", cure)
            else:
                yield at(row, "stride", f"its inputs differ in stride: {listed}", f"{RENUMBER}; {KEEP_STRIDE}")
            return  # every later stride is in doubt
        # A derived head may read its inputs in a way of its own.
        if row.module in HEADS_OF_LEVELS and len(set(found)) < len(found):
            # Two branches at one level build and train, and some papers mean to have them.
            repeats_a_row = len(set(row.inputs)) < len(row.inputs)
            lost_a_level = bool(counterparts and len(set(found)) < len(found) <= len(counterparts.base.rows[-1].inputs))
            cause = f"two of its inputs have the same stride: {listed}"
            if repeats_a_row or lost_a_level:
                yield at(row, "stride", cause, RENUMBER)
            else:
                yield at(row, "stride", cause, f"That is fine for two branches at one level. {RENUMBER}", warning=True)
    if all(strides[source] for source in head.inputs if 0 <= source < head.index):
        yield from _lost_stride(graph, strides, counterparts)


def _lost_stride(graph: Graph, strides: Strides, counterparts: Counterparts | None) -> Iterator[Finding]:
    head, written = graph.rows[-1], graph.model.header.written
    deepest = max(filter(None, strides), default=0)
    expected = max(filter(None, counterparts.base.known_strides if counterparts else ()), default=USUAL_DEEPEST_STRIDE)
    if not 0 < deepest < expected or (written and written.digest == graph.model.digest):
        return
    other = f"{'the base model reaches' if counterparts else 'stock models reach'} {expected:g}"
    effect = f"the deepest map has stride {deepest:g} where {other}"
    if culprit := _culprit(graph, strides, counterparts, head.index):
        blamed, cause, cure = culprit
        yield at(blamed, "stride", f"{cause}, and {effect}, which multiplies the cost", cure)
    elif not _is_meant_to_end_at(graph, deepest):
        yield at(head, "stride", effect, f"That is fine if you removed a stage. {RESTORE}", warning=True)


def _is_meant_to_end_at(graph: Graph, stride: float) -> bool:
    head_inputs = (row for row in graph.rows if row.index in graph.rows[-1].inputs)
    is_stated = any(_stated_stride(graph, row) == stride for row in head_inputs)
    return is_stated or bool(TRIMMED.search(graph.model.header.recipe))


def _culprit(
    graph: Graph, strides: Strides, counterparts: Counterparts | None, before: int
) -> tuple[Row, str, str] | None:
    """Return the row that changed the strides, with the cause and the cure, if the base or a comment shows it."""
    slipped = _slipped_row(graph, strides, before)
    if counterparts and (row := _first_departure(counterparts, strides, slipped.index + 1 if slipped else before)):
        theirs, base = counterparts.of[row.index], counterparts.base.model
        cause = f"it keeps the size of its map, unlike the {theirs.module} in its place in {base.name}"
        return row, cause, f"Put that {theirs.module} back, and add the block as a row of its own"
    if not slipped:
        return None

    stride, stated = strides[slipped.index] or 0, _stated_stride(graph, slipped) or 0
    evidence = f"stride is {stride:g}, not the {stated} of its comment"
    if stride > stated:
        return slipped, f"its {evidence}", "Take out a stride of 2 in this row or before it, or correct the comment"
    since = _rows_since_a_right_comment(graph, slipped)
    for row in since:
        if DISABLED_HALVING.match(_line(graph, row.line - 1)):
            cause = f"the row that halves the map before it is commented out: row {slipped.index}'s {evidence}"
            return row, cause, f"Take the # from line {row.line - 1}, and renumber every later `from`"
    suspects = [row for row in since if _keeps_size(row, strides)]
    if not suspects or (slipped in suspects and START_OF_STAGE.search(_line(graph, slipped.line))):
        return slipped, f"its {evidence}", RESTORE
    place = (
        f"in or beside rows {suspects[0].index} to {suspects[-1].index}" if suspects[1:] else "in or beside this row"
    )
    return suspects[0], f"a stride of 2 is missing {place}: row {slipped.index}'s {evidence}", RESTORE


def _first_departure(counterparts: Counterparts, strides: Strides, before: int) -> Row | None:
    """Find the first row whose stride is not its counterpart's, if it keeps a size that the counterpart changes."""
    their_strides = counterparts.base.known_strides
    for index, theirs in counterparts.of.items():
        row = counterparts.graph.rows[index]
        if index < before and strides[index] != their_strides[theirs.index]:
            resizes = counterparts.base.factor(theirs) not in (1, None)
            return row if resizes and _keeps_size(row, strides) and counterparts.is_in_place(row) else None
    return None


def _slipped_row(graph: Graph, strides: Strides, before: int) -> Row | None:
    """Find the first row whose stride is not the one in its comment, as in `# 3-P3/8`."""
    for row in graph.rows[:before]:
        stated, stride = _stated_stride(graph, row), strides[row.index]
        if stated and stride and stated != stride:
            return None if graph.kind(row) == "concat" else row
    return None


def _rows_since_a_right_comment(graph: Graph, slipped: Row) -> list[Row]:
    rows = [slipped]
    while 0 <= (source := rows[0].inputs[0]) < rows[0].index and not _stated_stride(graph, graph.rows[source]):
        rows.insert(0, graph.rows[source])
    return rows


def _keeps_size(row: Row, strides: Strides) -> bool:
    source = row.inputs[0]
    return bool(strides[row.index]) and strides[row.index] == (strides[source] if 0 <= source < row.index else 1)


def _stated_stride(graph: Graph, row: Row) -> int | None:
    found = STAGE_COMMENT.search(_line(graph, row.line))
    return int(found[1]) if found else None


def _line(graph: Graph, number: int) -> str:
    lines = graph.model.document.text.split("\n")
    return lines[number - 1] if 0 < number <= len(lines) else ""
