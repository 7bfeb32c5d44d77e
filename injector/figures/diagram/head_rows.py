"""Which rows a diagram shows under "Head". A head such as dyhead is rows in front of the model's own head."""

from yoloinject.model.document import Row
from yoloinject.model.graph import Graph


def head_rows(graph: Graph) -> set[int]:
    heads = {row.index for row in graph.rows if graph.kind(row) == "head"}
    tail, added = _after_the_neck(graph, heads), set[int]()
    for row in tail:
        if _is_of_a_head(graph, row) or added.intersection(row.inputs):
            added.add(row.index)
            # A layer that reads all levels has a Conv before each, which gives them equal channels.
            convs = [each.index for each in tail if each.index in row.inputs and each.module == "Conv"]
            added.update(convs if len(convs) == len(row.inputs) > 1 else ())
    # At only some levels, it is a module that the user has inserted.
    return heads | added if added.issuperset(graph.rows[-1].inputs) else heads


def _after_the_neck(graph: Graph, heads: set[int]) -> list[Row]:
    """Return the rows from which every path goes to the head, through no row that joins the neck's maps."""
    found = set(heads)
    for row in reversed(graph.rows):
        readers = {each.index for each in graph.rows if row.index in each.inputs}
        if row.section == "head" and readers <= found and (len(row.inputs) == 1 or _is_of_a_head(graph, row)):
            found.add(row.index)
    return [row for row in graph.rows if row.index in found - heads]


def _is_of_a_head(graph: Graph, row: Row) -> bool:
    injected = graph.checkout.injected_classes.get(row.module)
    return bool(injected and graph.kind(row) != "block" and graph.checkout.manifest(injected[0].key).head)
