"""A diagram as plain shapes. Lengths are in points, from the top left corner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from yoloinject.figures.diagram.network import Mark, Node, Part

Point = tuple[float, float]


class Font(NamedTuple):
    size: float
    is_bold: bool = False
    is_faint: bool = False


HEADING, LEVEL, TITLE = Font(8.5, is_bold=True), Font(7.5, is_bold=True), Font(7.5)
NOTE, NAME, DETAIL = Font(6.5), Font(6.5, is_bold=True), Font(6.2, is_faint=True)

TextLength = Callable[[str, Font], float]


class Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2


@dataclass(frozen=True)
class Text:
    words: str
    font: Font
    at: Point  # halfway up the line
    align: Literal["left", "center", "right"] = "center"


@dataclass(frozen=True)
class Box:
    node: Node
    area: Rectangle
    texts: list[Text]


@dataclass(frozen=True)
class Arrow:
    source: int
    target: int
    points: list[Point]  # its start, which is on its source or at a fork; then its corners and its tip


@dataclass(frozen=True)
class Panel:
    """The background of one part at one stride."""

    part: Part
    stride: float
    area: Rectangle


@dataclass(frozen=True)
class Legend:
    texts: list[Text]
    samples: list[tuple[Mark, Rectangle]]
    forks: list[Point]
    right: float
    bottom: float


@dataclass(frozen=True)
class Scene:
    size: Point
    panels: list[Panel]
    headings: list[Text]  # of the parts and the levels
    boxes: list[Box]
    arrows: list[Arrow]
    forks: list[Point]
    legend: Legend
