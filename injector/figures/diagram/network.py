"""What a diagram says of a model, before anything has a position."""

from dataclasses import dataclass
from typing import Literal

from yoloinject.slots._rows import Kind

IMAGE = -1  # the number of the input, as in a row's `inputs`

Part = Literal["Backbone", "Neck", "Head"]
PARTS: tuple[Part, ...] = ("Backbone", "Neck", "Head")
Mark = Literal["new", "changed"]


@dataclass(frozen=True)
class Node:
    """A row of the model, or its input."""

    number: int
    part: Part
    kind: Kind | Literal["image"]
    title: str  # the module and its repeats
    details: tuple[str, ...]  # the lines below the title, which end with the output's shapes
    inputs: tuple[int, ...]
    strides: tuple[float, ...]  # finest first. A head, or a row with maps of several sizes, has more than one
    gives_list: bool = False
    mark: Mark | None = None

    @property
    def is_tall(self) -> bool:
        return len(self.strides) > 1


@dataclass(frozen=True)
class Network:
    name: str
    nodes: dict[int, Node]  # by number, in order
    base: str | None = None  # the name of the model that the marks compare it with
    losses: tuple[str, ...] = ()  # a line for each chosen loss
    classes: int | None = None
    removed: tuple[Node, ...] = ()  # the rows that only the base has
    differences: tuple[str, ...] = ()  # from the base, in the whole model

    @property
    def links(self) -> list[tuple[int, int]]:
        """Return (source, target) for every `from`."""
        return [(source, node.number) for node in self.nodes.values() for source in node.inputs]

    @property
    def strides(self) -> list[float]:
        return sorted({stride for node in self.nodes.values() for stride in node.strides})

    def readers(self, number: int) -> list[Node]:
        return [node for node in self.nodes.values() if number in node.inputs]

    @property
    def text(self) -> str:
        """Return every word that may come from the user, so that fonts can be chosen for them."""
        in_boxes = (line for node in self.nodes.values() for line in (node.title, *node.details))
        return " ".join(
            [
                self.name,
                self.base or "",
                *self.losses,
                *(node.title for node in self.removed),
                *self.differences,
                *in_boxes,
            ]
        )
