"""All that can be told from the yaml and the checkout's source, even where nothing can be built."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from yoloinject.check import files, names, wiring
from yoloinject.check.arguments import argument_findings
from yoloinject.check.counterparts import Counterparts, stale_findings
from yoloinject.check.findings import Finding
from yoloinject.check.losses import loss_findings
from yoloinject.check.origins import origin_findings
from yoloinject.check.registration import head_key_findings, registration_findings
from yoloinject.check.scales import scale_findings
from yoloinject.check.strides import stride_findings
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model


def source_findings(
    graph: Graph, named: Path | None, base: Model | None, strides: wiring.Strides, calls: Mapping[int, list[Any]]
) -> Iterator[Finding]:
    """`strides` and `calls` bring in what building has shown, if anything."""
    if named:
        yield from files.name_findings(graph, named)
    yield from scale_findings(graph)
    yield from names.name_findings(graph)
    yield from origin_findings(graph)
    yield from loss_findings(graph)
    yield from head_key_findings(graph)
    unregistered = list(registration_findings(graph))
    yield from unregistered
    # Where the parser treats a class wrongly, the row's arguments are not to blame.
    blamed = {each.row for each in unregistered}
    yield from (each for each in argument_findings(graph, calls) if each.row not in blamed)
    yield from wiring.input_findings(graph)
    if not graph.has_own_numbering:
        yield from wiring.reference_findings(graph)
        counterparts = Counterparts(graph, Graph(graph.checkout, base, graph.python)) if base else None
        yield from stride_findings(graph, strides, counterparts)
        if counterparts:
            yield from stale_findings(counterparts, strides)
