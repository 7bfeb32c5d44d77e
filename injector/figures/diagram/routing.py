"""Find a path for each arrow, on a mesh of lines that run through the cells and through the gaps between them.

No path enters a box. Two paths meet only to cross at a right angle, or at a fork, where a path leaves an earlier one
that starts at the same box.
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise, product
from typing import NamedTuple

from yoloinject.figures.diagram.grid import Grid

Link = tuple[int, int]  # the numbers of a source and a target
Spot = tuple[int, int]  # the numbers of a vertical and a horizontal line
Heading = tuple[int, int]
RIGHT, LEFT, DOWN, UP = HEADINGS = (1, 0), (-1, 0), (0, 1), (0, -1)
VERTICAL, HORIZONTAL = 0, 1

# What a path costs, in steps from one line to the next.
BEND, CROSSING, FORK = 14, 7, 5
OFF_CENTRE = 4  # for each lane between an end and the middle of its box's side
BACKWARDS = 45  # for leaving a box on the left, or entering it on a side where arrows leave
NEW_TRACK = (2, 12)  # for a vertical and a horizontal one, each of which makes its gap larger
IN_LINE, CLOSE = 20, 5  # for each step so close to another path on the same line that the two look like one

COLUMN_LANES = 2  # on each side of the middle one
MANY_ARROWS = 100  # with more, each order takes seconds to try


class Line(NamedTuple):
    """A track in the gap before a column or a tier, or a lane through it."""

    cell: int
    is_track: bool
    offset: int  # a track's number in its gap, or a lane's distance from the middle


@dataclass(frozen=True)
class Route:
    source: int
    target: int
    spots: list[Spot]  # every one: from a fork or from just inside the source, to just inside the target
    cost: int


@dataclass(frozen=True)
class Routes:
    lines: tuple[list[Line], list[Line]]  # the vertical and the horizontal ones
    routes: list[Route]
    forks: list[Spot]


def route(grid: Grid, links: Sequence[Link]) -> Routes:
    """Try the arrows in a few orders, and keep the cheapest result. If none gets through, use a finer mesh."""
    spare = 0
    while True:
        results = []
        for order in _orders(grid, links):
            mesh = _Mesh(grid, links, spare)
            if all(mesh.connect(*link) for link in order):
                results.append(Routes(mesh.lines, mesh.routes, mesh.forks))
        if results:
            return min(results, key=lambda result: sum(each.cost for each in result.routes))
        spare = 2 * spare + 1


def _orders(grid: Grid, links: Sequence[Link]) -> list[tuple[Link, ...]]:
    """The straight arrows always come first, and then one box's others after another's."""
    straight: list[tuple[int, Link]] = []
    bent: list[tuple[int, Link]] = []
    for link in links:
        source, target = grid.cells[link[0]], grid.cells[link[1]]
        tiers = max(0, source.tiers[0] - target.tiers[-1], target.tiers[0] - source.tiers[-1])
        columns = abs(source.column - target.column)
        (bent if tiers and columns else straight).append((tiers + columns, link))
    first = [link for _, link in sorted(straight)]
    orders = []
    for by_source, by_length in product((1, -1), repeat=2):
        later = sorted((by_source * link[0], by_length * length, link) for length, link in bent)
        orders.append((*first, *(link for *_, link in later)))
    return orders[:1] if len(links) > MANY_ARROWS else list(dict.fromkeys(orders))


class _Trail(NamedTuple):
    """A path so far: its last spot, the heading with which it leaves there, and all that came before."""

    spot: Spot
    heading: Heading
    cost: int
    before: "_Trail | None" = None

    def spots(self) -> list[Spot]:
        spots, trail = [self.spot], self.before
        while trail:
            spots.append(trail.spot)
            trail = trail.before
        return spots[::-1]


class _Mesh:
    def __init__(self, grid: Grid, links: Sequence[Link], spare: int) -> None:
        cells = grid.cells
        from_the_side = Counter(target for source, target in links if cells[source].column != cells[target].column)
        tier_lanes = [1 + spare] * len(grid.strides)
        for target, arrows in from_the_side.items():
            if len(tiers := cells[target].tiers) == 1:
                tier_lanes[tiers[0]] = max(tier_lanes[tiers[0]], arrows // 2 + spare)
        self.lines = (
            _lines([COLUMN_LANES + spare] * len(grid.parts), 2 + max(from_the_side.values(), default=0) + spare),
            _lines(tier_lanes, 3 + spare),
        )
        self.boxes = {
            number: (self._lanes(VERTICAL, range(cell.column, cell.column + 1)), self._lanes(HORIZONTAL, cell.tiers))
            for number, cell in cells.items()
        }
        self.outside = set(product(*(range(len(lines)) for lines in self.lines)))
        self.outside.difference_update(*(product(*lanes) for lanes in self.boxes.values()))

        # Each of these pairs is for the vertical and the horizontal.
        self.free = (set(self.outside), set(self.outside))
        self.used_lines: tuple[set[int], set[int]] = (set(), set())
        self.in_line_with: tuple[dict[Spot, int], dict[Spot, int]] = ({}, {})  # the source of a path close by
        self.used_ports: set[tuple[Spot, Heading]] = set()
        self.exits = {number: {RIGHT} for number in cells}
        self.routes: list[Route] = []
        self.forks: list[Spot] = []

    def connect(self, source: int, target: int) -> bool:
        if not (trail := self._cheapest_path(source, target)):
            return False
        spots = trail.spots()
        headings = [(after[0] - before[0], after[1] - before[1]) for before, after in pairwise(spots)]
        for (before, after), heading in zip(pairwise(spots), headings, strict=True):
            axis = _axis(heading)
            self.free[axis].difference_update((before, after))
            self.used_lines[axis].add(before[axis])
            self._keep_clear(source, after, heading)
            self._keep_clear(source, before, _opposite(heading))
        self.used_ports |= {(spots[0], headings[0]), (spots[-1], _opposite(headings[-1]))}
        if spots[0] in self.outside:
            self.forks.append(spots[0])
        else:
            self.exits[source].add(headings[0])
        self.routes.append(Route(source, target, spots, trail.cost))
        return True

    def _keep_clear(self, source: int, spot: Spot, heading: Heading) -> None:
        for _ in range(CLOSE):
            if spot not in self.outside:
                break
            spot = _ahead(spot, heading)
            self.in_line_with[_axis(heading)].setdefault(spot, source)

    def _cheapest_path(self, source: int, target: int) -> _Trail | None:
        """Search with A*."""
        xs, ys = self.boxes[target]
        ends = {(port.spot, _opposite(port.heading)): port.cost for port in self._ports(target, self.exits[target])}
        queue: list[tuple[int, int, _Trail]] = []
        order = count()

        def push(trail: _Trail) -> None:
            x, y = trail.spot
            dx, dy = max(0, xs[0] - x, x - xs[-1]), max(0, ys[0] - y, y - ys[-1])
            must_bend = dy if _axis(trail.heading) == HORIZONTAL else dx
            heapq.heappush(queue, (trail.cost + dx + dy + (BEND if must_bend else 0), next(order), trail))

        for start in (*self._ports(source, {LEFT}), *self._branches(source)):
            push(start)
        seen = set()
        while queue:
            *_, trail = heapq.heappop(queue)
            state = trail.spot, trail.heading
            if state in ends:
                return trail
            if state not in seen:
                seen.add(state)
                for longer in self._steps(trail, source, ends):
                    push(longer)
        return None

    def _steps(self, trail: _Trail, source: int, ends: dict[tuple[Spot, Heading], int]) -> Iterator[_Trail]:
        heading, axis = trail.heading, _axis(trail.heading)
        spot, cost = _ahead(trail.spot, heading), trail.cost + 1
        if (spot, heading) in ends:
            yield _Trail(spot, heading, cost + ends[spot, heading], trail)
        if spot not in self.free[axis]:
            return
        if self.in_line_with[axis].get(spot, source) != source:
            cost += IN_LINE
        if spot not in self.free[1 - axis]:
            yield _Trail(spot, heading, cost + CROSSING, trail)
            return
        yield _Trail(spot, heading, cost, trail)
        for turned in (RIGHT, LEFT) if axis == VERTICAL else (DOWN, UP):
            yield _Trail(spot, turned, cost + BEND + self._line_cost(spot, turned), trail)

    def _ports(self, number: int, backwards: set[Heading]) -> Iterator[_Trail]:
        """Yield each spot at a box's edge where an arrow may still start or end, with the way out."""
        xs, ys = self.boxes[number]
        sides = {RIGHT: (xs[-1:], ys), LEFT: (xs[:1], ys), DOWN: (xs, ys[-1:]), UP: (xs, ys[:1])}
        for heading, (side_xs, side_ys) in sides.items():
            axis = _axis(heading)
            for spot in product(side_xs, side_ys):
                line = self.lines[axis][spot[axis]]
                if not line.is_track and (spot, heading) not in self.used_ports:
                    cost = OFF_CENTRE * abs(line.offset) + (BACKWARDS if heading in backwards else 0)
                    yield _Trail(spot, heading, cost)

    def _branches(self, source: int) -> Iterator[_Trail]:
        """Yield each spot where a new path may leave an earlier one from the same box."""
        passed = Counter(spot for each in self.routes for spot in each.spots[1:])
        own = (spot for each in self.routes if each.source == source for spot in each.spots[1:-1])
        for spot, heading in product(own, HEADINGS):
            if passed[spot] == 1:  # not where two paths cross
                yield _Trail(spot, heading, FORK + self._line_cost(spot, heading))

    def _line_cost(self, spot: Spot, heading: Heading) -> int:
        axis = _axis(heading)
        line = self.lines[axis][spot[axis]]
        if line.is_track:
            return 0 if spot[axis] in self.used_lines[axis] else NEW_TRACK[axis]
        return abs(line.offset)

    def _lanes(self, axis: int, cells: range) -> range:
        inside = [index for index, line in enumerate(self.lines[axis]) if line.cell in cells and not line.is_track]
        return range(inside[0], inside[-1] + 1)


def _lines(lanes: Sequence[int], tracks: int) -> list[Line]:
    lines = []
    for cell in range(len(lanes) + 1):
        lines += [Line(cell, True, offset) for offset in range(tracks)]
        if cell < len(lanes):
            lines += [Line(cell, False, offset) for offset in range(-lanes[cell], lanes[cell] + 1)]
    return lines


def _axis(heading: Heading) -> int:
    return HORIZONTAL if heading[0] else VERTICAL


def _ahead(spot: Spot, heading: Heading) -> Spot:
    return spot[0] + heading[0], spot[1] + heading[1]


def _opposite(heading: Heading) -> Heading:
    return -heading[0], -heading[1]
