"""What must hold in every diagram, worked out from its plain shapes alone."""

from collections import Counter
from itertools import combinations, pairwise, product
from math import dist

from yoloinject.figures.diagram.network import PARTS
from yoloinject.figures.diagram.painting import HEAD_LENGTH

CLEAR = 3  # points between two things that a reader must tell apart
TINY = 1e-6


def bounds(*points):
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def apart(one, other):
    """Return the distance between two rectangles. It is negative if each reaches into the other."""
    return max(one[0] - other[2], other[0] - one[2], one[1] - other[3], other[1] - one[3])


def is_inside(inner, outer):
    return inner[0] >= outer[0] and inner[1] >= outer[1] and inner[2] <= outer[2] and inner[3] <= outer[3]


def extent(text, length):
    across = length(text.words, text.font)
    left = text.at[0] - across * {"left": 0, "center": 0.5, "right": 1}[text.align]
    return left, text.at[1] - text.font.size / 2, left + across, text.at[1] + text.font.size / 2


def is_on_edge(point, area):
    return abs(apart(bounds(point), area)) < TINY


def check_boxes(scene, length):
    for one, other in combinations(scene.boxes, 2):
        assert apart(one.area, other.area) >= CLEAR, (one.node, other.node)
    panels = {(panel.part, panel.stride): panel.area for panel in scene.panels}
    for box in scene.boxes:
        first, last = (panels[box.node.part, box.node.strides[end]] for end in (0, -1))
        assert is_inside(box.area, (*first[:2], *last[2:])), box.node
        assert all(is_inside(extent(text, length), box.area) for text in box.texts), box.node
    for (one, area), (other, later) in combinations(panels.items(), 2):
        assert apart(area, later) > 0
        assert (PARTS.index(one[0]) < PARTS.index(other[0])) == (area.left < later.left)
        assert (one[1] < other[1]) == (area.top < later.top)

    texts = [*scene.headings, *scene.legend.texts, *(text for box in scene.boxes for text in box.texts)]
    extents = [extent(text, length) for text in texts]
    assert all(is_inside(each, (0, 0, *scene.size)) for each in extents)
    assert all(apart(one, other) >= 0 for one, other in combinations(extents, 2))


def check_arrows(scene, links):
    """`links` has (source, target) for every `from` in the yaml."""
    assert Counter((arrow.source, arrow.target) for arrow in scene.arrows) == Counter(links)
    areas = {box.node.number: box.area for box in scene.boxes}
    stretches = [[bounds(*ends) for ends in pairwise(arrow.points)] for arrow in scene.arrows]
    for number, (arrow, own) in enumerate(zip(scene.arrows, stretches, strict=True)):
        start, tip = arrow.points[0], arrow.points[-1]
        earlier = [
            line
            for other, lines in zip(scene.arrows[:number], stretches, strict=False)
            if other.source == arrow.source
            for line in lines
        ]
        is_branch = start in scene.forks and any(is_on_edge(start, line) for line in earlier)
        assert is_branch or is_on_edge(start, areas[arrow.source]), arrow
        assert is_on_edge(tip, areas[arrow.target]), arrow
        assert dist(arrow.points[-2], tip) > HEAD_LENGTH, arrow
        for line in own:
            assert (line[0] == line[2]) != (line[1] == line[3]), arrow
            assert is_inside(line, (0, 0, *scene.size))
            for row, area in areas.items():
                is_end = (row == arrow.source and line is own[0]) or (row == arrow.target and line is own[-1])
                assert apart(line, area) >= (-TINY if is_end else CLEAR), (arrow, row)

    for (one, lines), (other, other_lines) in combinations(zip(scene.arrows, stretches, strict=True), 2):
        for line, other_line in product(lines, other_lines):
            if apart(line, other_line) < CLEAR:
                left, top, right, bottom = (*map(max, line[:2], other_line[:2]), *map(min, line[2:], other_line[2:]))
                assert (left, top) == (right, bottom), f"{one} runs along or nearly touches {other}"
                is_fork = (left, top) in scene.forks
                is_crossing = (left, top) not in (*one.points, *other.points)
                assert one.source == other.source if is_fork else is_crossing, (one, other)
