"""A step's row numbers count in the model as it is at that step. Find those rows once later parts have gone in."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from yoloinject.errors import Refusal
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.variants.policy import Place, select
from yoloinject.variants.revision import Revision


def followed(place: Place, then: Revision, now: Revision) -> Place:
    """Return the position that means in `now` the rows that it means in `then`. Both come from one base."""
    if not place.is_number:
        return place
    found, alike_now = [], _alike(now)
    rows = {row.index for row in select(then.graph, place)}
    for key, numbers in _alike(then).items():
        if not (meant := rows.intersection(numbers)):
            continue
        if len(alike_now[key]) != len(numbers):
            row = then.graph.rows[min(meant)]
            raise Refusal(
                f"later steps remove or rebuild row {row.index} ({row.module})",
                "In place of the number, give a position such as neck:P4. Or make this change after those steps.",
            )
        found += [new for old, new in zip(numbers, alike_now[key], strict=True) if old in meant]
    return replace(place, rows=tuple(sorted(found)))


def identity(graph: Graph, row: Row, origin: Row | None) -> Hashable:
    """A row of the base is known by its number there. A new one has none, and is known by what it is."""
    return origin.index if origin else (row.module, row.section, graph.stride(row.index))


def _alike(revision: Revision) -> defaultdict[Hashable, list[int]]:
    """Return the numbers of the rows that have each identity."""
    groups = defaultdict[Hashable, list[int]](list)
    for row in revision.graph.rows:
        groups[identity(revision.graph, row, revision.rows[row.index].origin)].append(row.index)
    return groups
