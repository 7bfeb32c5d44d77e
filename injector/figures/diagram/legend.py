"""The lines below a diagram: facts about the whole model, how it differs from its base, and what the signs mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from yoloinject.figures.diagram.network import Mark, Network, Node
from yoloinject.figures.diagram.scene import NAME, NOTE, Font, Legend, Point, Rectangle, Text, TextLength
from yoloinject.model.graph import stage_name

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
    paragraphs = [
        list(_about_the_model(network)),
        _listed(f"Removed from {network.base}:", _removed_rows(network.removed)),
        _listed(f"Whole model, compared with {network.base}:", network.differences),
        list(_about_the_signs(network, has_forks)),
    ]
    for paragraph in filter(None, paragraphs):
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
    if network.classes:
        yield _Entry("1 class" if network.classes == 1 else f"{network.classes} classes")
    marks = {node.mark for node in network.nodes.values()}
    if "new" in marks:
        yield _Entry(f"not in {network.base}", sign="new")
    if "changed" in marks:
        yield _Entry(f"changed from {network.base}", sign="changed")
    yield from map(_Entry, network.losses)


def _listed(heading: str, items: Sequence[str]) -> list[_Entry]:
    return [_Entry(words) for words in (heading, *items)] if items else []


def _removed_rows(removed: Sequence[Node]) -> list[str]:
    """Name neighbouring rows together, since a new backbone or neck removes many."""
    groups: list[list[Node]] = []
    for node in removed:
        if not groups or groups[-1][-1].number != node.number - 1:
            groups.append([])
        groups[-1].append(node)
    return [_group_words(group) for group in groups]


def _group_words(nodes: Sequence[Node]) -> str:
    """The picture has other rows with these numbers, so say whose they are and at which level."""
    rows = f"rows {nodes[0].number}-{nodes[-1].number}" if len(nodes) > 1 else f"row {nodes[0].number}"
    strides = sorted({stride for node in nodes for stride in node.strides})
    levels = "-".join(dict.fromkeys(stage_name(max(stride, 1)) for stride in (strides[0], strides[-1])))
    return f"its {rows} at {levels} ({', '.join(dict.fromkeys(node.title for node in nodes))})"


def _about_the_signs(network: Network, has_forks: bool) -> Iterator[_Entry]:
    yield _Entry("Outputs: channels × height × width")
    if any(" ×" in node.title for node in (*network.nodes.values(), *network.removed)):
        yield _Entry("×n: repeats")
    if has_forks:
        yield _Entry("same output", sign="fork")
