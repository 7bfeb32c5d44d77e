"""Put the rows into columns. A run of rows that goes one way, up or down the levels, stands in one column."""

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter

from yoloinject.figures.diagram.network import PARTS, Network, Node

UP, DOWN = -1, 1  # on the page, where the finest level is at the top

Column = list[Node]  # from top to bottom


@dataclass(eq=False)
class _Run:
    nodes: list[Node]
    direction: int  # 0 while it has stayed at one level

    @property
    def span(self) -> tuple[float, float]:
        strides = [stride for node in self.nodes for stride in node.strides]
        return min(strides), max(strides)

    def can_share_column(self, other: "_Run") -> bool:
        upper, lower = sorted((self.span, other.span))
        is_tall = self.nodes[0].is_tall or other.nodes[0].is_tall
        return upper[1] < lower[0] or (upper[1] == lower[0] and not is_tall)


def columns_of(network: Network) -> list[Column]:
    """Return the columns from left to right. No column holds rows of two parts."""
    runs = _Runs(network)
    return [column for part in PARTS for column in runs.columns([run for run in runs.all if run.nodes[0].part == part])]


class _Runs:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.all: list[_Run] = []
        self.of: dict[int, _Run] = {}
        self.teams = {number: team for team in self._teams() for number in team}
        self.alone = {
            *self.teams,
            *(number for number, node in network.nodes.items() if node.is_tall or node.gives_list),
        }
        self.main_inputs = self._main_inputs()
        self.rows_after = self._rows_after()
        for node in network.nodes.values():
            self._add(node)

    def columns(self, runs: list[_Run]) -> list[Column]:
        """Put each run as far left as it fits, but to the right of all that it reads."""
        sources = {run: [each for each in self._team_sources(run) if each in runs] for run in runs}
        columns: list[list[_Run]] = []
        numbers: dict[_Run, int] = {}
        for run in TopologicalSorter(sources).static_order():
            number = max((numbers[each] + _step_right(each, run) for each in sources[run]), default=0)
            while number < len(columns) and not all(map(run.can_share_column, columns[number])):
                number += 1
            if number == len(columns):
                columns.append([])
            columns[number].append(run)
            numbers[run] = number
        return [_from_the_top(column) for column in columns]

    def _add(self, node: Node) -> None:
        source = self.main_inputs.get(node.number)
        if source and self._continues(node, source):
            run = self.of[source.number]
            run.nodes.append(node)
        else:
            run = _Run([node], direction=0)
            self.all.append(run)
        if source and not run.direction:
            run.direction = _direction(source, node)
        self.of[node.number] = run

    def _continues(self, node: Node, source: Node) -> bool:
        run = self.of[source.number]
        if source.number in self.alone or run.nodes[-1] is not source:
            return False
        followers = [
            each
            for each in self.network.readers(source.number)
            if self.main_inputs[each.number] is source
            and each.part == source.part
            and each.number not in self.alone
            and _direction(source, each) * run.direction >= 0
        ]
        if node is not max(followers, key=lambda each: self.rows_after[each.number], default=None):
            return False
        # A run cannot stand both before and after another.
        others = {self.of[each] for each in node.inputs} - {run}
        return not any(run in self._upstream(other) for other in others)

    def _sources(self, run: _Run) -> list[_Run]:
        read = dict.fromkeys(self.of[source] for node in run.nodes for source in node.inputs)
        return [each for each in read if each is not run]

    def _team_sources(self, run: _Run) -> list[_Run]:
        team = [self.of[each] for each in self.teams.get(run.nodes[0].number, [])] or [run]
        return [source for member in team for source in self._sources(member)]

    def _upstream(self, run: _Run) -> set[_Run]:
        found, pending = set[_Run](), [run]
        while pending:
            fresh = set(self._sources(pending.pop())) - found
            found |= fresh
            pending += fresh
        return found

    def _teams(self) -> Iterator[list[int]]:
        """Yield rows that do one job at each level, at the neck's start or before a tall box. They share a column."""
        nodes = self.network.nodes
        laterals = [
            node.number
            for node in nodes.values()
            if node.part == "Neck"
            and all(nodes[each].part == "Backbone" and nodes[each].strides == node.strides for each in node.inputs)
        ]
        if len(laterals) > 1:
            yield laterals
        for node in nodes.values():
            if node.is_tall and all(self.network.readers(each) == [node] for each in node.inputs):
                yield [each for each in node.inputs if nodes[each].part != "Backbone" and not nodes[each].is_tall]

    def _main_inputs(self) -> dict[int, Node]:
        """Choose the input that each row follows: one plain map at its own level, at the end of the longest path."""
        depths: dict[int, int] = {}
        main = {}
        for node in self.network.nodes.values():
            inputs = [self.network.nodes[each] for each in node.inputs]
            depths[node.number] = 1 + max((depths[each] for each in node.inputs), default=0)
            ranks = {
                each: (each.number not in self.alone, each.strides == node.strides, depths[each.number], each.number)
                for each in inputs
            }
            if ranks:
                main[node.number] = max(ranks, key=ranks.__getitem__)
        return main

    def _rows_after(self) -> dict[int, int]:
        """Count the rows on the longest path from each row to an output."""
        counts: dict[int, int] = {}
        for number in reversed(self.network.nodes):
            counts[number] = max((counts[each.number] + 1 for each in self.network.readers(number)), default=0)
        return counts


def _direction(source: Node, node: Node) -> int:
    if source.is_tall or node.strides[0] == source.strides[0]:
        return 0
    return DOWN if node.strides[0] > source.strides[0] else UP


def _step_right(source: _Run, run: _Run) -> int:
    """A whole backbone in one row stands below the image, and not beside it."""
    return 0 if source.nodes[-1].kind == "image" and run.nodes[0].is_tall else 1


def _from_the_top(runs: list[_Run]) -> Column:
    ordered = sorted(runs, key=lambda run: run.span)
    return [node for run in ordered for node in (run.nodes[::-1] if run.direction == UP else run.nodes)]
