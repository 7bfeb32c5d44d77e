"""Which row of the base model each row stands for, and the `from` numbers that no longer point where the base's do."""

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from yoloinject.check.findings import Finding, at
from yoloinject.check.wiring import Strides
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph

Likeness = Callable[[Row], str]
# From the strictest: an untouched row, and then one that has only got another class.
LIKENESSES: tuple[Likeness, ...] = (lambda row: f"{row.module}{row.values}", lambda row: str(row.values))


class Counterparts:
    """Pairs the rows up to the first join, such as a Concat, that the two models do not share."""

    def __init__(self, graph: Graph, base: Graph) -> None:
        self.graph, self.base = graph, base
        self.of: dict[int, Row] = {}  # the base's row, by the number of ours
        for ours, theirs in zip(_stretches(graph.rows), _stretches(base.rows), strict=False):
            self.of.update(_pairs(ours[:-1], theirs[:-1], LIKENESSES))
            are_heads = ours[-1] is graph.rows[-1] and theirs[-1] is base.rows[-1]
            if len(ours[-1].inputs) != len(theirs[-1].inputs) or not (
                are_heads or ours[-1].module == theirs[-1].module
            ):
                break
            self.of[ours[-1].index] = theirs[-1]
        self.standing_for = {theirs.index: index for index, theirs in self.of.items()}

    def is_in_place(self, row: Row) -> bool:
        """Tell whether a row is followed by what follows its counterpart, so that the two are no pair by chance."""
        theirs = self.of.get(row.index + 1)
        follows = theirs is not None and theirs.index == self.of[row.index].index + 1
        return follows and self.graph.rows[row.index + 1].values == self.of[row.index + 1].values

    def old_sources(self, index: int) -> set[int]:
        """Return a row's number if the base has that row, and else those of the base's rows that feed it."""
        found, pending = set(), {index}
        while pending:
            pending.remove(latest := max(pending))
            if latest in self.of or latest < 0:
                found.add(latest)
            else:
                pending.update(self.graph.rows[latest].inputs)
        return found


def stale_findings(counterparts: Counterparts, strides: Strides) -> Iterator[Finding]:
    """A `from` that is a row or two off often has the right stride, and so builds."""
    graph, base = counterparts.graph, counterparts.base
    if any(row.stray_inputs for row in graph.rows):
        return
    for index, theirs in counterparts.of.items():
        row = graph.rows[index]
        if theirs.sources == -1 or (row.module != theirs.module and not isinstance(row.sources, list)):
            continue
        earlier = [
            (strides[each], base.known_strides[old.index]) for each, old in counterparts.of.items() if each < index
        ]
        if any(stride and stride_in_base and stride != stride_in_base for stride, stride_in_base in earlier):
            return  # it has other levels than the base
        expected = {counterparts.standing_for[each] for each in theirs.inputs if each in counterparts.standing_for}
        fed_by = {source: counterparts.old_sources(source) for source in row.inputs}
        for meant in sorted(expected.difference(*fed_by.values())):
            for place, source in enumerate(row.inputs):
                is_misplaced = not fed_by[source] & expected and (source in counterparts.of or source < meant)
                if is_misplaced and strides[source] and strides[source] == strides[meant]:
                    yield _stale(counterparts, row, place, graph.rows[meant])


def _stale(counterparts: Counterparts, row: Row, place: int, meant: Row) -> Finding:
    read, name = counterparts.graph.rows[row.inputs[place]], counterparts.base.model.name
    right: int | list[int] = meant.index
    if isinstance(row.sources, list):
        right = [*row.sources[:place], meant.index, *row.sources[place + 1 :]]
    in_base = f"{name} reads what is row {meant.index} ({meant.module}) here"
    cause = f"it reads row {read.index} ({read.module}), where {in_base}"
    return at(row, "index", cause, f"Unless you meant that, write its `from` as {right}", warning=True)


def _stretches(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """Cut the rows after each one that has a list of inputs."""
    start = 0
    for row in rows:
        if isinstance(row.sources, list) or row is rows[-1]:
            yield rows[start : row.index + 1]
            start = row.index + 1


def _pairs(ours: Sequence[Row], theirs: Sequence[Row], likenesses: Sequence[Likeness]) -> Iterator[tuple[int, Row]]:
    if not likenesses:
        if len(ours) == len(theirs):
            yield from zip((row.index for row in ours), theirs, strict=True)
        return
    likeness, *looser = likenesses
    matcher = SequenceMatcher(None, list(map(likeness, ours)), list(map(likeness, theirs)), autojunk=False)
    for change, start, end, their_start, their_end in matcher.get_opcodes():
        yield from _pairs(ours[start:end], theirs[their_start:their_end], () if change == "equal" else looser)
