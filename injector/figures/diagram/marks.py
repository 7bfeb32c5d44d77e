"""Which rows of a model are new, changed or removed, against its base.

It goes by the two yamls and their strides, so it works for one that was written by hand, and past a new neck.
"""

from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import permutations

from yoloinject.figures.diagram.definitions import arguments_of, differences, repeats_in
from yoloinject.figures.diagram.network import IMAGE, Mark, Network, Node
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model


@dataclass(frozen=True)
class _Layer:
    row: Row
    node: Node
    reads: tuple[tuple[float, ...], ...]  # the strides of each input
    definition: str  # its repeats, module and arguments

    @property
    def position(self) -> Hashable:
        """A head is the same head at any levels, and a join is the same join with one more input."""
        if self.node.kind == "head":
            return "Head"
        return self.node.part, self.node.strides, self.reads[0] if len(self.reads) == 1 else "several"


# What two rows at one position must share to be a pair, from the strictest. The next one pairs those left over.
LIKENESSES: tuple[Callable[[_Layer], Hashable], ...] = (
    lambda layer: layer.definition,
    lambda layer: layer.row.module,
    lambda layer: (layer.node.kind, str(layer.row.values[:1])),
    lambda layer: layer.node.kind,
)


def marked(network: Network, graph: Graph, base: Network, base_graph: Graph) -> Network:
    ours, theirs = _layers(network, graph, graph.model), _layers(base, base_graph, graph.model)
    in_base = {IMAGE: IMAGE, **dict(_pairs(ours, theirs, LIKENESSES))}
    _pair_by_inputs(ours, theirs, in_base)
    _pair_moved(ours, theirs, in_base)
    kept = set(in_base.values())

    def mark(layer: _Layer) -> Mark | None:
        if layer.row.index not in in_base:
            return "new"
        old = theirs[in_base[layer.row.index]]
        if (layer.definition, layer.reads) != (old.definition, old.reads):
            return "changed"
        # A row is not changed by rows that were inserted or removed between it and its source.
        for source, old_source in zip(layer.node.inputs, old.node.inputs, strict=True):
            origins = {in_base[each] for each in _origins(network, source, in_base)}
            if origins.isdisjoint(_origins(base, old_source, kept)):
                return "changed"
        return None

    nodes = {layer.row.index: replace(layer.node, mark=mark(layer)) for layer in ours}
    return replace(
        network,
        nodes=network.nodes | nodes,
        base=base.name,
        removed=tuple(layer.node for layer in theirs if layer.row.index not in kept),
        differences=tuple(differences(graph.model, base_graph.model)),
    )


def _layers(network: Network, graph: Graph, at_depth_of: Model) -> list[_Layer]:
    """Count the repeats of both models at one depth. Another depth is a difference of the whole model."""
    layers = []
    for row in graph.rows:
        node = network.nodes[row.index]
        reads = tuple(network.nodes[source].strides for source in node.inputs)
        layers.append(
            _Layer(row, node, reads, f"{repeats_in(at_depth_of, row)} {row.module} {arguments_of(graph, row)}")
        )
    return layers


def _origins(network: Network, number: int, shared: Container[int]) -> set[int]:
    """Go back from a row to the nearest rows that both models have. That may be the row itself."""
    reached = {number}
    for node in reversed(network.nodes.values()):
        if node.number in reached and node.number not in shared:
            reached.remove(node.number)
            reached.update(node.inputs)
    return reached


def _pair_moved(ours: Sequence[_Layer], theirs: Sequence[_Layer], in_base: dict[int, int]) -> None:
    """A module has moved if both models have it equally often, and never at the same position."""
    for module in {layer.row.module for layer in ours}:
        rows, old_rows = ([each.row.index for each in layers if each.row.module == module] for layers in (ours, theirs))
        if (
            len(rows) == len(old_rows)
            and in_base.keys().isdisjoint(rows)
            and set(in_base.values()).isdisjoint(old_rows)
        ):
            in_base.update(zip(rows, old_rows, strict=True))


def _pair_by_inputs(ours: Sequence[_Layer], theirs: Sequence[_Layer], in_base: dict[int, int]) -> None:
    """Of two equal rows, the one that reads what the base's row reads is the old one."""

    def is_same(layer: _Layer, old: _Layer) -> bool:
        return layer.definition == old.definition and tuple(map(in_base.get, layer.node.inputs)) == old.node.inputs

    for layer, rival in permutations(ours, 2):
        if layer.row.index not in in_base and rival.row.index in in_base:
            old = theirs[in_base[rival.row.index]]
            if is_same(layer, old) and not is_same(rival, old):
                in_base[layer.row.index] = in_base.pop(rival.row.index)


def _pairs(
    ours: Sequence[_Layer], theirs: Sequence[_Layer], likenesses: Sequence[Callable[[_Layer], Hashable]]
) -> Iterator[tuple[int, int]]:
    if not likenesses:
        if [layer.position for layer in ours] == [layer.position for layer in theirs]:
            yield from ((one.row.index, other.row.index) for one, other in zip(ours, theirs, strict=True))
        return
    likeness, *looser = likenesses
    our_keys, their_keys = ([(layer.position, likeness(layer)) for layer in layers] for layers in (ours, theirs))
    matcher = SequenceMatcher(None, our_keys, their_keys, autojunk=False)
    for change, start, end, their_start, their_end in matcher.get_opcodes():
        yield from _pairs(ours[start:end], theirs[their_start:their_end], () if change == "equal" else looser)
