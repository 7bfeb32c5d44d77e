"""Paint a diagram with matplotlib. Colour only repeats what the words, the outlines and the badges say."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from math import dist, sqrt
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyBboxPatch, Polygon
from matplotlib.text import Text as Label
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from yoloinject.figures.diagram.layout import lay_out
from yoloinject.figures.diagram.network import Mark, Network
from yoloinject.figures.diagram.scene import Arrow, Font, Point, Rectangle, Scene, Text
from yoloinject.figures.saving import as_bytes, figure_style

POINTS_PER_INCH, DPI, MOST_PIXELS = 72, 300, 40_000_000
INK, FAINT_INK, OUTLINE = "#16191d", "#3d444d", "#59636e"
PANELS = {"Backbone": "#eff3f8", "Neck": "#f0f5ef", "Head": "#f5f1f7"}
FILLS = {
    "image": "#ffffff",
    "conv": "#d3e5f6",
    "block": "#fdeab9",
    "unit": "#fdeab9",
    "up": "#cfebdf",
    "concat": "#ffffff",
    "sppf": "#f6dcd9",
    "other": "#f6dcd9",
    "head": "#e2d8f0",
}
MARK_COLOURS: dict[Mark, str] = {"new": "#b83c00", "changed": "#005a9e"}
LINE, HEAD_LENGTH, HEAD_BREADTH, FORK_RADIUS, BADGE_RADIUS = 0.7, 4, 3.4, 1.5, 3.3


@dataclass(frozen=True)
class Painting:
    files: dict[str, bytes]  # by format
    inches: float  # from left to right


def paint(network: Network, forms: Iterable[str]) -> Painting:
    with figure_style(network.text, salt=network.name):
        scene = lay_out(network, cache(text_length))
        figure = figure_of(scene)
        dpi = min(DPI, POINTS_PER_INCH * sqrt(MOST_PIXELS / (scene.size[0] * scene.size[1])))
        return Painting({form: as_bytes(figure, form, dpi) for form in forms}, figure.get_figwidth())


def text_length(words: str, font: Font) -> float:
    return float(text_to_path.get_text_width_height_descent(words, _properties(font), ismath=False)[0])


def figure_of(scene: Scene) -> Figure:
    canvas = _Canvas(scene.size)
    for panel in scene.panels:
        canvas.rounded(panel.area, facecolor=PANELS[panel.part], linewidth=0)
    for box in scene.boxes:
        canvas.box(box.area, FILLS[box.node.kind], box.node.mark)
    for arrow in scene.arrows:
        canvas.arrow(arrow)
    for mark, area in scene.legend.samples:
        canvas.box(area, "white", mark)
    for x, y in scene.legend.forks:
        canvas.line([(x - 7, y - 1), (x + 7, y - 1)])
        canvas.line([(x, y - 1), (x, y + 4)])
        canvas.dot((x, y - 1))
    for fork in scene.forks:
        canvas.dot(fork)
    for text in (*scene.headings, *(text for box in scene.boxes for text in box.texts), *scene.legend.texts):
        canvas.text(text)
    return canvas.figure


def _properties(font: Font) -> FontProperties:
    return FontProperties(size=font.size, weight="bold" if font.is_bold else "normal")


class _Canvas:
    """A figure that is painted in points from its top left corner. What comes later lies on top."""

    def __init__(self, size: Point) -> None:
        self.figure = Figure((size[0] / POINTS_PER_INCH, size[1] / POINTS_PER_INCH))
        self.transform = Affine2D().scale(1 / size[0], -1 / size[1]).translate(0, 1) + self.figure.transFigure

    def box(self, area: Rectangle, fill: str, mark: Mark | None) -> None:
        if not mark:
            self.rounded(area, facecolor=fill, edgecolor=OUTLINE, linewidth=0.5)
            return
        colour, dashes = MARK_COLOURS[mark], "solid" if mark == "new" else (0, (2.6, 1.1))
        self.rounded(area, facecolor=fill, edgecolor=colour, linewidth=1.4, linestyle=dashes)
        x, y = area.right, area.top - 0.3
        self._add(Circle((x, y), BADGE_RADIUS, facecolor=colour, edgecolor="white", linewidth=0.4))
        if mark == "new":
            self.line([(x - 1.9, y), (x + 1.9, y)], "white", 0.9)
            self.line([(x, y - 1.9), (x, y + 1.9)], "white", 0.9)
        else:
            self._add(Polygon([(x, y - 2.1), (x + 1.9, y + 1.3), (x - 1.9, y + 1.3)], facecolor="white", linewidth=0))

    def rounded(self, area: Rectangle, **look: Any) -> None:
        size = area.right - area.left, area.bottom - area.top
        self._add(FancyBboxPatch((area.left, area.top), *size, boxstyle="round,pad=0,rounding_size=2.2", **look))

    def arrow(self, arrow: Arrow) -> None:
        *shaft, (x, y) = arrow.points
        last = dist(shaft[-1], (x, y))
        dx, dy = (x - shaft[-1][0]) / last, (y - shaft[-1][1]) / last
        neck_x, neck_y = x - dx * HEAD_LENGTH, y - dy * HEAD_LENGTH
        wings = [(neck_x + side * dy, neck_y + side * dx) for side in (HEAD_BREADTH / 2, -HEAD_BREADTH / 2)]
        self.line([*shaft, (neck_x + dx / 2, neck_y + dy / 2)])
        self._add(Polygon([(x, y), *wings], facecolor=INK, linewidth=0))

    def line(self, points: list[Point], colour: str = INK, thickness: float = LINE) -> None:
        xs, ys = zip(*points, strict=True)
        self._add(Line2D(xs, ys, color=colour, linewidth=thickness, solid_capstyle="butt", solid_joinstyle="round"))

    def dot(self, at: Point) -> None:
        self._add(Circle(at, FORK_RADIUS, facecolor=INK, linewidth=0))

    def text(self, text: Text) -> None:
        x, y = text.at
        baseline = y + 0.35 * text.font.size
        colour = FAINT_INK if text.font.is_faint else INK
        self._add(Label(x, baseline, text.words, color=colour, fontproperties=_properties(text.font), ha=text.align))

    def _add(self, artist: Artist) -> None:
        artist.set(transform=self.transform, zorder=len(self.figure.artists), snap=False)
        self.figure.add_artist(artist)
