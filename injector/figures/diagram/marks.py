"""Which rows of a model are new, and which are changed, against its base.

It goes by the two yamls and their strides, so it works for one that was written by hand, and past a new neck.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import permutations

from yoloinject.figures.diagram.network import IMAGE, Mark, Network, Node
from yoloinject.model.document import Row


@dataclass(frozen=True)
class _Layer:
    row: Row
    node: Node
    reads: tuple[tuple[float, ...], ...]  # the strides of each input

    @property
    def position(self) -> Hashable:
        """A head is the same head at any levels, and a join is the same join with one more input."""
        if self.node.part == "Head":
            return "Head"
        return self.node.part, self.node.strides, self.reads[0] if len(self.reads) == 1 else "several"

    @property
    def definition(self) -> str:
        return f"{self.row.repeats} {self.row.module} {self.row.values}"


# What two rows at one position must share to be a pair, from the strictest. The next one pairs those left over.
LIKENESSES: tuple[Callable[[_Layer], Hashable], ...] = (
    lambda layer: layer.definition,
    lambda layer: layer.row.module,
    lambda layer: (layer.node.kind, str(layer.row.values[:1])),
    lambda layer: layer.node.kind,
)


def marked(network: Network, rows: Sequence[Row], base: Network, base_rows: Sequence[Row]) -> Network:
    ours, theirs = _layers(network, rows), _layers(base, base_rows)
    in_base = {IMAGE: IMAGE, **dict(_pairs(ours, theirs, LIKENESSES))}
    _pair_by_inputs(ours, theirs, in_base)

    def mark(layer: _Layer) -> Mark | None:
        if layer.row.index not in in_base:
            return "new"
        old = theirs[in_base[layer.row.index]]
        if (layer.definition, layer.reads) != (old.definition, old.reads):
            return "changed"
        # A row is not changed by one that was inserted or deleted in front of it.
        for source, old_source in zip(layer.node.inputs, old.node.inputs, strict=True):
            if source in in_base and old_source in in_base.values() and in_base[source] != old_source:
                return "changed"
        return None

    nodes = {layer.row.index: replace(layer.node, mark=mark(layer)) for layer in ours}
    return replace(network, nodes=network.nodes | nodes, base=base.name)


def _layers(network: Network, rows: Sequence[Row]) -> list[_Layer]:
    layers = []
    for row in rows:
        node = network.nodes[row.index]
        layers.append(_Layer(row, node, tuple(network.nodes[source].strides for source in node.inputs)))
    return layers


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
