"""How the rows are connected: what each one reads."""

from collections.abc import Iterator, Sequence

from yoloinject.check.findings import Finding, at
from yoloinject.model.document import Document, Row
from yoloinject.model.graph import Graph
from yoloinject.model.heads import HEADS
from yoloinject.model.stock_blocks import STOCK, UPSAMPLERS

Strides = Sequence[float | None]

RENUMBER = "If you inserted or removed a row, renumber every later `from`"
HEADS_OF_LEVELS = {name for name, head in HEADS.items() if head.reads_levels}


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
        yield at(head, "head", "the last row is not a head", "End the model with one, such as Detect")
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
