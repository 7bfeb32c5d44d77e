"""A model that is being changed. Its rows read each other, not numbers, and are numbered only at the end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from yoloinject.errors import Refusal
from yoloinject.model.document import SECTIONS, Document, Row
from yoloinject.modules.loss.options import GUARD, KEY

Side = Literal["before", "after"]


@dataclass(eq=False)
class Node:
    """One row. It stays the same node whatever is put in it, and wherever it comes to stand."""

    module: str
    arguments: list[Any]  # as a yaml holds them
    reads: "Node | list[Node] | None" = field(default=None, repr=False)  # a list is written as one; None is the image
    repeats: int = 1
    origin: Row | None = None  # None for a new row
    section: str = ""
    side: Side = "after"  # a new row is written next to its neighbour on that side, not across the comments between
    comment: str = ""  # what follows a new row's number in its comment, such as (P3/8)
    new_levels: str = ""  # what takes the place of the levels that an old row's comment names, such as P6/64
    ends_group: bool = False  # a new row has an empty line under it

    @property
    def inputs(self) -> "list[Node]":
        if self.reads is None:
            return []
        return self.reads if isinstance(self.reads, list) else [self.reads]


@dataclass(frozen=True)
class NumberedRow:
    index: int
    section: str
    sources: int | list[int]
    repeats: int
    module: str
    arguments: list[Any]
    origin: Row | None
    side: Side
    guarded: bool = False
    comment: str = ""
    new_levels: str = ""
    ends_group: bool = False

    @property
    def written_module(self) -> str:
        return GUARD if self.guarded else self.module

    @property
    def fields(self) -> list[Any]:
        return [self.sources, self.repeats, self.module, self.arguments]

    @property
    def changed(self) -> bool:
        """Tell whether this is a new row, or holds another layer than it did. Other `from` values do not count."""
        old = self.origin
        return not old or (self.repeats, self.module, self.arguments) != (old.repeats, old.module, old.arguments)


class Draft:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.keys: dict[str, Any] = {}  # the top-level keys that were set
        self.first_scale = next(iter(document.scales), "")  # ultralytics builds it when a file's name has no letter
        self.nodes = [
            Node(row.module, row.arguments, repeats=row.repeats, origin=row, section=row.section)
            for row in document.rows
        ]
        self._originals = list(self.nodes)
        # If one `from` is not the position of a row, none can be trusted. Layers can then be replaced, but no more.
        self._connected = not any(row.stray_inputs for row in document.rows)
        if self._connected:
            for row in document.rows[1:]:
                inputs = [self.nodes[source] for source in row.inputs]
                self.nodes[row.index].reads = inputs if isinstance(row.sources, list) else inputs[0]

    def node(self, row: Row) -> Node:
        """Return the node of one of the document's rows."""
        return self._originals[row.index]

    def readers(self, node: Node) -> list[Node]:
        return [each for each in self.nodes if node in each.inputs]

    def replace(self, node: Node, module: str, arguments: list[Any], repeats: int | None = None) -> None:
        """Put another layer in a row. It reads what the old one read, and is read in its place."""
        node.module, node.arguments = module, arguments
        if repeats is not None:
            node.repeats = repeats

    def insert(self, node: Node, side: Side, neighbour: Node) -> Node:
        """Add a row next to another, in the same section. Nothing reads it yet."""
        self.document.ensure_connected()
        node.side, node.section = side, neighbour.section
        position = self.nodes.index(neighbour)
        self.nodes.insert(position + 1 if side == "after" else position, node)
        return node

    def reconnect(self, reader: Node, reads: Node | list[Node] | None) -> None:
        """Make a row read other rows."""
        self.document.ensure_connected()
        reader.reads = reads

    def reread(self, reader: Node, replacements: Mapping[Node, Node]) -> None:
        """Make a row read other rows in place of some of its inputs."""
        inputs = [replacements.get(each, each) for each in reader.inputs]
        self.reconnect(reader, inputs if isinstance(reader.reads, list) else inputs[0])

    def redirect(self, old: Node, new: Node) -> None:
        """Make every row that reads `old` read `new`, except `new` itself."""
        for reader in self.readers(old):
            if reader is not new:
                self.reread(reader, {old: new})

    def delete(self, node: Node) -> None:
        """Take a row out. Its readers read what it read, which must then be one row, or the image."""
        self.document.ensure_connected()
        readers = self.readers(node)
        if len(node.inputs) == 1:
            self.redirect(node, node.inputs[0])
        elif not node.inputs and all(reader.reads is node for reader in readers):
            for reader in readers:
                self.reconnect(reader, None)
        elif readers:
            raise Refusal(
                f"{_called(node)} cannot be deleted: {_called(readers[0])} reads it, and no single row can replace it",
                "Let that row read another first.",
            )
        self.nodes.remove(node)

    def replace_section(self, first: Node, last: Node, new: Sequence[Node], outputs: Mapping[Node, Node]) -> None:
        """Put new rows in place of those from `first` to `last`, such as a neck or a backbone.

        `outputs` gives, for each old row that the rest of the model reads, the row to read instead.
        """
        self.document.ensure_connected()
        start, end = self.nodes.index(first), self.nodes.index(last) + 1
        old, later = self.nodes[start:end], self.nodes[end:]
        for reader in later:
            if lost := [each for each in reader.inputs if each in old and each not in outputs]:
                raise Refusal(
                    f"{_called(reader)} reads {_called(lost[0])}, for which the new rows have no output",
                    "Let that row read another first.",
                )
        for node in new:
            node.side, node.section = "before", first.section
        self.nodes[start:end] = new
        for node in old:
            if node in outputs:
                self.redirect(node, outputs[node])

    def set_key(self, key: str, value: Any) -> None:
        """Set a top-level key, such as `nc`. One that is missing is added."""
        if key in (*SECTIONS, "scales"):
            raise Refusal(f"`{key}` cannot be set as a key", "Change the rows, or choose the scale by the file's name.")
        self.keys[key] = value

    def numbered(self) -> list[NumberedRow]:
        numbers = {node: index for index, node in enumerate(self.nodes)}
        guarded = self._guarded()
        return [
            NumberedRow(
                index,
                node.section,
                node.origin.sources if node.origin and not self._connected else _sources(node, numbers),
                node.repeats,
                node.module,
                node.arguments,
                node.origin,
                node.side,
                node is guarded,
                node.comment,
                node.new_levels,
                node.ends_group,
            )
            for node, index in numbers.items()
        ]

    def _guarded(self) -> Node | None:
        """Return the first Conv of a model that chooses a loss. A misspelt key must not cost a model its guard."""
        if KEY not in self.document.config | self.keys and not any(row.guarded for row in self.document.rows):
            return None
        first = next((node for node in self.nodes if node.module == "Conv"), None)
        if not first:
            raise Refusal(
                "a model with another loss needs one plain Conv row, to mark that it needs this loss",
                "Leave one Conv as it is.",
            )
        return first


def _sources(node: Node, numbers: Mapping[Node, int]) -> int | list[int]:
    """Return a row's `from` field. Each reference stays relative or absolute, as it was written."""
    index, old = numbers[node], node.origin.sources if node.origin else []
    if node.reads is None and index == 0:
        return -1 if not node.origin or node.origin.index else old
    if not node.inputs or any(numbers.get(each, index) >= index for each in node.inputs):
        raise Refusal(f"{_called(node)} would not read rows that come before it", "Let it read earlier rows.")
    inputs = [numbers[each] for each in node.inputs]
    written = old if isinstance(old, list) else [old]
    if _is_swapped(node):
        written = written[::-1]
    if len(written) == len(inputs):
        sources = [new - index if was < 0 else new for was, new in zip(written, inputs, strict=True)]
    elif inputs[0] == index - 1 and len(inputs) <= 2:  # as in the stock yamls: -1 and [-1, 6], but [27, 22, 15]
        sources = [-1, *inputs[1:]]
    else:
        sources = inputs
    return sources if isinstance(node.reads, list) else sources[0]


def _is_swapped(node: Node) -> bool:
    """Tell whether a row of two inputs now reads first what it read second."""
    old, first = node.origin, node.inputs[0].origin
    return bool(old and first and len(old.inputs) == 2 and old.inputs[0] != old.inputs[1] == first.index)


def _called(node: Node) -> str:
    return f"row {node.origin.index} ({node.module})" if node.origin else f"the new {node.module}"
