"""How the rows are connected: what each one reads, and at which stride."""

import re
from collections.abc import Iterator, Sequence

from yoloinject.check.findings import Finding, at
from yoloinject.model.document import Document, Row
from yoloinject.model.graph import Graph
from yoloinject.model.heads import HEADS
from yoloinject.model.stock_blocks import STOCK, UPSAMPLERS

Strides = Sequence[float | None]

RENUMBER = "If you inserted or removed a row, renumber every later `from`"
RESTORE = "If a block replaced a stride-2 Conv, put the Conv back and add the block as a row of its own"
KEEP_STRIDE = "if you replaced one, keep its stride"
STAGE_COMMENT = re.compile(r"#.*\bP\d/(\d+)")
HEADS_OF_LEVELS = {name for name, head in HEADS.items() if head.reads_levels}
USUAL_DEEPEST_STRIDE = 32


def index_findings(document: Document) -> Iterator[Finding]:
    for row in document.rows:
        for source in row.stray_inputs:
            yield at(row, "index", f"it reads row {source}, which does not come before it", RENUMBER)


def reference_findings(graph: Graph) -> Iterator[Finding]:
    if stray := list(index_findings(graph.model.document)):
        yield from stray
        return  # the row that was meant is unread too
    read = {source for row in graph.rows for source in row.inputs}
    for row in graph.rows[:-1]:
        # ImagePoolingAttn works on the text, and a model may have several heads.
        if row.index not in read and row.module != "ImagePoolingAttn" and not graph.may_be_head(row):
            yield at(row, "unread", "no row reads its output, so it has no effect", RENUMBER)


def input_findings(graph: Graph) -> Iterator[Finding]:
    head, parser = graph.rows[-1], graph.checkout.parser
    if parser.scales_width(head.module) and not graph.may_be_head(head):
        yield at(head, "head", "the last row is no head", "End the model with one, such as Detect")
    for row in graph.rows:
        several = isinstance(row.sources, list)
        if several and parser.scales_width(row.module):
            yield at(row, "inputs", "it takes one input, but `from` is a list", "Join the inputs with Concat first")
        elif not several and graph.is_a(row, {"Concat", *HEADS_OF_LEVELS}):
            yield at(row, "inputs", "it takes a list of inputs", f"Write `from` as a list, such as [{row.sources}]")
        yield from _list_findings(graph, row)
        if graph.is_a(row, {"C2fAttn"}) and head.module == "Detect":
            cause = "this block belongs to text-guided models, and needs the text as a second input"
            cure = "For attention in a plain detector use a block from `yoloinject list`, such as C2f_SA"
            yield at(row, "inputs", cause, cure)


def _list_findings(graph: Graph, row: Row) -> Iterator[Finding]:
    """Only some layers can read one that gives a list of maps. Of a class that we do not know, building will tell."""
    slot = graph.slot_of(row.module)
    known = slot or graph.is_a(row, STOCK | UPSAMPLERS)
    for source in (graph.rows[index] for index in row.inputs if 0 <= index < row.index):
        if known and graph.gives_list(source) and not (slot and slot.takes_list):
            cause = f"it reads row {source.index} ({source.module}), which gives a list of maps"
            yield at(row, "inputs", cause, f"Take one of them first, with a row such as [{source.index}, 1, Pick, [0]]")


def stride_findings(graph: Graph, strides: Strides, base: Strides | None) -> Iterator[Finding]:
    """`base` holds the strides of the base model's rows, where there is one."""
    head = graph.rows[-1]
    for row in graph.rows:
        found = [strides[source] if 0 <= source < row.index else None for source in row.inputs]
        if None in found or len(found) < 2:
            continue
        listed = ", ".join(f"row {source} has {stride:g}" for source, stride in zip(row.inputs, found, strict=True))
        if graph.joins_maps(row) and len(set(found)) > 1:
            slipped = _slipped_row(graph, strides)
            if slipped and slipped[0].index < row.index and graph.kind(slipped[0]) != "concat":
                yield at(slipped[0], "stride", f"{slipped[1]}, so row {row.index} joins maps of two sizes", RESTORE)
            else:
                yield at(row, "stride", f"its inputs differ in stride: {listed}", f"{RENUMBER}; {KEEP_STRIDE}")
            return  # every later stride is in doubt
        # A derived head may read its inputs in a way of its own, such as two for each level.
        if row.module in HEADS_OF_LEVELS and len(set(found)) < len(found):
            yield at(row, "stride", f"two of its inputs have the same stride: {listed}", RENUMBER)
    if all(strides[source] for source in head.inputs if 0 <= source < head.index):
        yield from _lost_stride(graph, strides, base)


def _lost_stride(graph: Graph, strides: Strides, base: Strides | None) -> Iterator[Finding]:
    deepest = max(filter(None, strides), default=0)
    expected = max(filter(None, base or ()), default=USUAL_DEEPEST_STRIDE)
    if not 0 < deepest < expected:
        return
    other = f"{'the base model reaches' if base else 'stock models reach'} {expected:g}"
    cause = f"the deepest map has stride {deepest:g} where {other}, which multiplies the cost"
    if slipped := _slipped_row(graph, strides):
        yield at(slipped[0], "stride", f"{slipped[1]}, and {cause}", RESTORE)
    else:
        yield at(graph.rows[-1], "stride", cause, RESTORE, warning=not base)


def _slipped_row(graph: Graph, strides: Strides) -> tuple[Row, str] | None:
    """Find the first row whose stride is not the one in its comment, as in `# 3-P3/8`."""
    lines = graph.model.document.text.split("\n")
    for row in graph.rows:
        stated, stride = STAGE_COMMENT.search(lines[row.line - 1]), strides[row.index]
        if stated and stride and int(stated[1]) != stride:
            return row, f"its stride is {stride:g}, not the {stated[1]} of its comment"
    return None
