"""The lines below a diagram: the model's name and losses, and what the signs mean."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from yoloinject.figures.diagram.network import Mark, Network
from yoloinject.figures.diagram.scene import NAME, NOTE, Font, Legend, Point, Rectangle, Text, TextLength

LINE_HEIGHT, SPACE = 12.5, 12
SAMPLE_LENGTH, SAMPLE_HEIGHT, SIGN_LENGTH = 14, 6.5, 21


@dataclass(frozen=True)
class _Entry:
    words: str
    font: Font = NOTE
    sign: Mark | Literal["fork"] | None = None


def legend_of(network: Network, has_forks: bool, corner: Point, right: float, length: TextLength) -> Legend:
    """Set the entries like words in a paragraph, from the top left `corner`."""
    texts, samples, forks = [], list[tuple[Mark, Rectangle]](), []
    left, top = corner
    y = top - LINE_HEIGHT / 2
    for paragraph in (_about_the_model(network), _about_the_signs(network, has_forks)):
        x, y = left, y + LINE_HEIGHT
        for entry in paragraph:
            indent = SIGN_LENGTH if entry.sign else 0
            needed = indent + length(entry.words, entry.font)
            if x > left and x + needed > right:
                x, y = left, y + LINE_HEIGHT
            if entry.sign == "fork":
                forks.append((x + SAMPLE_LENGTH / 2, y))
            elif entry.sign:
                samples.append(
                    (entry.sign, Rectangle(x, y - SAMPLE_HEIGHT / 2, x + SAMPLE_LENGTH, y + SAMPLE_HEIGHT / 2))
                )
            texts.append(Text(entry.words, entry.font, (x + indent, y), "left"))
            right = max(right, x + needed)
            x += needed + SPACE
    return Legend(texts, samples, forks, right, y + LINE_HEIGHT / 2)


def _about_the_model(network: Network) -> Iterator[_Entry]:
    yield _Entry(network.name, NAME)
    marks = {node.mark for node in network.nodes.values()}
    if "new" in marks:
        yield _Entry(f"not in {network.base}", sign="new")
    if "changed" in marks:
        yield _Entry(f"changed from {network.base}", sign="changed")
    yield from map(_Entry, network.losses)


def _about_the_signs(network: Network, has_forks: bool) -> Iterator[_Entry]:
    yield _Entry("Outputs: channels × height × width")
    if any(" ×" in node.title for node in network.nodes.values()):
        yield _Entry("×n: repeats")
    if has_forks:
        yield _Entry("same output", sign="fork")
