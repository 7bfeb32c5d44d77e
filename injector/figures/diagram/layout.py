"""Turn cells and paths into lengths. Each column and gap gets only the room that its words and arrows need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import TypeVar

from yoloinject.figures.diagram.grid import Grid, grid_of
from yoloinject.figures.diagram.legend import legend_of
from yoloinject.figures.diagram.network import IMAGE, Network, Node
from yoloinject.figures.diagram.routing import Line, Route, route
from yoloinject.figures.diagram.scene import (
    DETAIL,
    HEADING,
    LEVEL,
    TITLE,
    Arrow,
    Box,
    Panel,
    Point,
    Rectangle,
    Scene,
    Text,
    TextLength,
)
from yoloinject.model.graph import stage_name

MARGIN, HEADING_HEIGHT, PANEL_GAP = 2, 13, 1.6
TITLE_HEIGHT, DETAIL_HEIGHT = 8.8, 7.4
PADDING = (4, 1.9)  # inside a box, beside and above its words
LEAST_COLUMN = 50
PAGE = 470  # the usual length of a paper's lines, which a picture with few columns spreads out to fill
MOST_SPREAD = 40  # for each column

Group = TypeVar("Group")


@dataclass(frozen=True)
class _Spacing:
    gap: float  # between two boxes of one panel
    border: float  # between two boxes of different panels
    clearance: float  # between a box and a track: enough for an arrow's head
    track: float  # between two tracks
    lane: float  # between two lanes


ACROSS = _Spacing(gap=13, border=18, clearance=9, track=5.5, lane=10)
DOWN = _Spacing(gap=8.5, border=12, clearance=8, track=4.5, lane=5)


def lay_out(network: Network, length: TextLength) -> Scene:
    grid = grid_of(network)
    routed = route(grid, network.links)
    corners = [_corners(each) for each in routed.routes]
    used: tuple[set[int], set[int]] = (set(), set())
    for before, after in (pair for spots in corners for pair in pairwise(spots)):
        axis = 0 if before[0] == after[0] else 1
        used[axis].add(before[axis])

    left = MARGIN + max(length(_stride_words(stride), DETAIL) for stride in network.strides) + 4
    sizes = _column_sizes(network, grid, length)
    across = _Ruler(routed.lines[0], used[0], sizes, grid.parts, ACROSS, left)
    if (spread := min((PAGE - across.end) / len(sizes), MOST_SPREAD)) > 0:
        spacing = replace(ACROSS, gap=ACROSS.gap + spread / 2, border=ACROSS.border + spread / 2)
        across = _Ruler(routed.lines[0], used[0], [size + spread / 2 for size in sizes], grid.parts, spacing, left)
    down = _Ruler(routed.lines[1], used[1], _tier_sizes(network, grid), grid.strides, DOWN, MARGIN + HEADING_HEIGHT)

    boxes = {}
    for number, cell in grid.cells.items():
        left, right = across.cells[cell.column]
        area = Rectangle(left, down.cells[cell.tiers[0]][0], right, down.cells[cell.tiers[-1]][1])
        boxes[number] = Box(network.nodes[number], area, list(_texts(network.nodes[number], area, length)))

    arrows = []
    for each, spots in zip(routed.routes, corners, strict=True):
        points = [(across.lines[x], down.lines[y]) for x, y in spots]
        if spots[0] not in routed.forks:
            points[0] = _on_edge(boxes[each.source].area, points[1], points[0])
        points[-1] = _on_edge(boxes[each.target].area, points[-2], points[-1])
        arrows.append(Arrow(each.source, each.target, points))
    forks = [(across.lines[x], down.lines[y]) for x, y in dict.fromkeys(routed.forks)]

    parts, levels = across.panels(grid.parts), down.panels(grid.strides)
    panels = [
        Panel(part, stride, Rectangle(left, top, right, bottom))
        for part, (left, right) in parts.items()
        for stride, (top, bottom) in levels.items()
    ]
    headings = [Text(part, HEADING, (sum(ends) / 2, MARGIN + HEADING.size / 2 + 1)) for part, ends in parts.items()]
    for stride, ends in levels.items():
        headings += _level_heading(stride, (across.start - 4, sum(ends) / 2))
    legend = legend_of(network, bool(forks), (across.start, down.end + 4), across.end, length)
    size = (legend.right + MARGIN, legend.bottom + MARGIN)
    return Scene(size, panels, headings, list(boxes.values()), arrows, forks, legend)


class _Ruler:
    """Where the cells and the lines lie, along one side of the picture."""

    def __init__(
        self,
        lines: Sequence[Line],
        used: set[int],
        sizes: Sequence[float],
        groups: Sequence[object],
        spacing: _Spacing,
        start: float,
    ) -> None:
        self.start = self.end = start
        self.lines: list[float] = []
        self.cells: list[tuple[float, float]] = []
        self.gaps: list[float] = []  # where a panel would end in each
        self.spacing = spacing
        for (cell, is_gap), numbers in groupby(
            range(len(lines)), lambda each: (lines[each].cell, lines[each].is_track)
        ):
            in_use = {lines[number].offset: number in used for number in numbers}
            if not is_gap:
                self._add_cell(in_use, sizes[cell])
            elif cell in (0, len(sizes)):
                self._add_gap(in_use, spacing.border / 2)
            else:
                self._add_gap(in_use, spacing.gap if groups[cell - 1] == groups[cell] else spacing.border)

    def panels(self, groups: Sequence[Group]) -> dict[Group, tuple[float, float]]:
        edges = [self.start, *self.gaps[1:-1], self.end]
        ends: dict[Group, tuple[float, float]] = {}
        for cell, group in enumerate(groups):
            ends[group] = (edges[groups.index(group)] + PANEL_GAP / 2, edges[cell + 1] - PANEL_GAP / 2)
        return ends

    def _add_cell(self, lanes: dict[int, bool], least: float) -> None:
        reach = max((abs(offset) for offset, is_used in lanes.items() if is_used), default=0)
        size = max(least, (2 * reach + 1.4) * self.spacing.lane)
        self.lines += [self.end + size / 2 + max(-reach, min(offset, reach)) * self.spacing.lane for offset in lanes]
        self.cells.append((self.end, self.end + size))
        self.end += size

    def _add_gap(self, tracks: dict[int, bool], least: float) -> None:
        used = [offset for offset, is_used in tracks.items() if is_used]
        spread = self.spacing.track * (len(used) - 1)
        size = max(least, spread + 2 * self.spacing.clearance) if used else least
        first = self.end + (size - spread) / 2
        self.lines += [first + self.spacing.track * sum(each < offset for each in used) for offset in tracks]
        self.gaps.append(self.end + ((size - spread) / 4 if used else size / 2))
        self.end += size


def _corners(path: Route) -> list[tuple[int, int]]:
    spots = path.spots
    turns = [
        spot
        for before, spot, after in zip(spots, spots[1:], spots[2:], strict=False)
        if before[0] != after[0] and before[1] != after[1]
    ]
    return [spots[0], *turns, spots[-1]]


def _on_edge(area: Rectangle, outside: Point, inside: Point) -> Point:
    """Return where the line between two points meets a box's edge."""
    if outside[0] == inside[0]:
        return inside[0], area.top if outside[1] < inside[1] else area.bottom
    return area.left if outside[0] < inside[0] else area.right, inside[1]


def _column_sizes(network: Network, grid: Grid, length: TextLength) -> list[float]:
    sizes = [float(LEAST_COLUMN)] * len(grid.parts)
    for number, cell in grid.cells.items():
        node = network.nodes[number]
        lines = [
            _number_room(node, length) + length(node.title, TITLE),
            *(length(each, DETAIL) for each in node.details),
        ]
        sizes[cell.column] = max(sizes[cell.column], max(lines) + 2 * PADDING[0])
    return sizes


def _tier_sizes(network: Network, grid: Grid) -> list[float]:
    sizes = [TITLE_HEIGHT + DETAIL_HEIGHT + 2 * PADDING[1]] * len(grid.strides)
    for number, cell in grid.cells.items():
        share = (_text_height(network.nodes[number]) + 2 * PADDING[1]) / len(cell.tiers)
        for tier in cell.tiers:
            sizes[tier] = max(sizes[tier], share)
    return sizes


def _text_height(node: Node) -> float:
    return TITLE_HEIGHT + DETAIL_HEIGHT * len(node.details)


def _number_room(node: Node, length: TextLength) -> float:
    return 0 if node.number == IMAGE else length(str(node.number), DETAIL) + 4


def _texts(node: Node, area: Rectangle, length: TextLength) -> Iterator[Text]:
    """The number stands at the left of the first line. The title is centred, unless it would then touch the number."""
    middle = area.centre[0]
    y = area.centre[1] - _text_height(node) / 2 + TITLE_HEIGHT / 2
    left = area.left + PADDING[0]
    if node.number != IMAGE:
        yield Text(str(node.number), DETAIL, (left, y + 0.4), "left")
    yield Text(node.title, TITLE, (max(middle, left + _number_room(node, length) + length(node.title, TITLE) / 2), y))
    for line, words in enumerate(node.details):
        yield Text(words, DETAIL, (middle, y + TITLE_HEIGHT / 2 + DETAIL_HEIGHT * (line + 0.5)))


def _level_heading(stride: float, at: Point) -> list[Text]:
    x, y = at
    if stride <= 1:
        return [Text(_stride_words(stride), DETAIL, at, "right")]
    return [
        Text(stage_name(stride), LEVEL, (x, y - 4), "right"),
        Text(_stride_words(stride), DETAIL, (x, y + 4), "right"),
    ]


def _stride_words(stride: float) -> str:
    return f"stride {stride:g}"
