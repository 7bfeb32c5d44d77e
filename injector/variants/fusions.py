"""Give a user's own fusion the inputs that it needs, where it takes the place of a Concat."""

import re
from dataclasses import dataclass, replace

from yoloinject.catalogue.manifest import Reads, RowClass
from yoloinject.errors import Refusal
from yoloinject.model.document import Row
from yoloinject.model.draft import Draft, Node
from yoloinject.model.graph import Graph
from yoloinject.slots._rows import Misfit

USUAL_CHANNELS = 256  # as the stock yamls write them at P3

# Words in the name of an input that say which map it is. People use "high" and "low" both ways, so those say nothing.
SKIP = {"skip", "lateral", "lat", "shortcut", "encoder", "enc"}
RESIZED = {"up", "upsample", "upsampled", "downsample", "downsampled", "decoder", "dec"}
DEEP = {"deep", "deeper", "coarse"}
SHALLOW = {"shallow", "shallower", "fine"}


@dataclass(frozen=True)
class Feed:
    """How one input of the old row reaches the fusion."""

    position: int  # among the old row's inputs
    source: Row
    dropped: Row | None = None  # the row that resized it, which the fusion now does itself
    channels: int | None = None  # of a new 1x1 Conv, as a yaml writes them


@dataclass(frozen=True)
class Feeding:
    row: Row
    module: str
    names: tuple[str, ...]
    feeds: list[Feed]  # in the order in which the fusion takes them
    reads: Reads

    @property
    def swapping(self) -> str:
        """Say how to give it the inputs in another order. Its constructor gets their channels from parse_model."""
        if len(set(self.reads.strides)) > 1:
            return f"The inputs of {self.module} cannot be swapped, since it needs a different size for each."
        if len(set(self.reads.channels)) > 1:
            ratio = ":".join(map(str, self.reads.channels))
            return f"The inputs of {self.module} cannot be swapped, since it needs channels in the ratio {ratio}."
        return f"To swap the inputs of {self.module}, reverse the `from` list of its row in the yaml."

    @property
    def note(self) -> str:
        inputs = []
        for name, feed in zip(self.names, self.feeds, strict=True):
            way = f", with a new 1x1 Conv [{feed.channels}] to match the channels" if feed.channels else ""
            inputs.append(f"{name} is row {feed.source.index} ({feed.source.module}){way}")
        note = f"{self.module} in the base's row {self.row.index}: {'; '.join(inputs)}."
        for dropped in (feed.dropped for feed in self.feeds if feed.dropped):
            note += f" It changes the size itself, so row {dropped.index} ({dropped.module}) goes."
        return note

    def apply(self, draft: Draft) -> None:
        node = draft.node(self.row)
        for dropped in (feed.dropped for feed in self.feeds if feed.dropped):
            resizer = draft.node(dropped)
            if resizer not in node.inputs or resizer.module != dropped.module:
                cause = f"{self.module} takes the place of row {dropped.index} too, and another module goes there"
                raise Refusal(cause, "Keep one of them.")
            draft.delete(resizer)
        inputs = [node.inputs[feed.position] for feed in self.feeds]
        for index, feed in enumerate(self.feeds):
            if feed.channels:
                inputs[index] = draft.insert(Node("Conv", [feed.channels, 1, 1], inputs[index]), "before", node)
        if inputs != node.inputs:
            draft.reconnect(node, inputs)


def fits_no_concat(fusion: RowClass) -> bool:
    return bool(fusion.reads and len(fusion.reads.strides) > 2)


def feeding(graph: Graph, row: Row, module: str) -> Feeding | None:
    """Return how this module gets the row's inputs, if it is a user's own fusion."""
    injected = graph.checkout.injected_classes.get(module)
    if not injected or not (reads := injected[1].reads):
        return None
    if len(row.inputs) != len(reads.strides) and not (reads.any_number and len(row.inputs) > len(reads.strides)):
        raise Misfit(f"has {len(row.inputs)} inputs, and {module} takes {len(reads.strides)}")
    feeds = [Feed(position, graph.rows[source]) for position, source in enumerate(row.inputs)]
    if set(reads.strides) != {1}:
        feeds = _before_resizing(graph, feeds, reads, module)
    elif len(feeds) == len(reads.names) == 2:
        feeds = _as_named(graph, feeds, reads.names)
    if reads.channels:
        feeds = _aligned(graph, feeds, (1,) * len(feeds) if reads.any_number else reads.channels)
    if reads.names:
        names = tuple(f"`{name}`" for name in reads.names)
    else:
        names = tuple(f"input {number}" for number in range(1, len(feeds) + 1))
    return Feeding(row, module, names, feeds, reads)


def _as_named(graph: Graph, feeds: list[Feed], names: tuple[str, ...]) -> list[Feed]:
    """Order two inputs as their names say. Where the names disagree, the skip connection decides."""
    resized, skip = sorted(feeds, key=lambda feed: _last_resizing(graph, feed.source)[0])
    meanings = [(SKIP, skip), (RESIZED, resized)]
    factor = _last_resizing(graph, resized.source)[1]
    if factor != 1:
        # On the bottom-up path the other map is halved, so the skip connection is the deeper one.
        deep, shallow = (resized, skip) if factor < 1 else (skip, resized)
        meanings += [(DEEP, deep), (SHALLOW, shallow)]
    for words, feed in meanings:
        is_first, is_second = (not words.isdisjoint(_words(name)) for name in names)
        if is_first != is_second:
            other = skip if feed is resized else resized
            return [feed, other] if is_first else [other, feed]
    return feeds


def _words(name: str) -> list[str]:
    """Split a name such as `x_skip1` or `deepMap`."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]


def _last_resizing(graph: Graph, row: Row) -> tuple[int, float]:
    """Return how many rows ago a map's size last changed, and how many times smaller it became."""
    strides, distance = graph.known_strides, 0
    while 0 <= row.inputs[0] < row.index:
        before, after = strides[row.inputs[0]], strides[row.index]
        if before and after and before != after:
            return distance, after / before
        row, distance = graph.rows[row.inputs[0]], distance + 1
    return len(graph.rows), 1


def _before_resizing(graph: Graph, feeds: list[Feed], reads: Reads, module: str) -> list[Feed]:
    """A fusion that takes maps of two sizes reads what the Upsample or the halving Conv before the Concat read."""
    if len(feeds) != 2:
        raise Misfit(f"joins maps of one size, and {module} takes {len(feeds)} maps of different sizes")
    resized = 0 if reads.strides[1] == reads.output_stride else 1  # the input that has not the output's size
    factor = reads.output_stride / reads.strides[resized]
    for feed, other in (feeds, feeds[::-1]):
        source = feed.source
        is_resizer = graph.kind(source) in ("up", "conv") and graph.factor(source) == factor
        if is_resizer and sum(source.index in each.inputs for each in graph.rows) == 1:
            earlier = replace(feed, source=graph.rows[source.inputs[0]], dropped=source)
            return [earlier, other] if resized == 0 else [other, earlier]
    work = "doubles" if factor < 1 else "halves"
    raise Misfit(f"has no row before it that {work} a map's size, which {module} does itself")


def _aligned(graph: Graph, feeds: list[Feed], ratios: tuple[int, ...]) -> list[Feed]:
    """The Concat's last input is the level's own map, so the others get its channels."""
    widths = [graph.outputs[feed.source.index][0].width for feed in feeds]
    known = [(feed.position, width / ratio) for feed, width, ratio in zip(feeds, widths, ratios, strict=True) if width]
    unit = max(known)[1] if known else USUAL_CHANNELS
    wanted = [round(unit * ratio) for ratio in ratios]
    return [
        replace(feed, channels=None if old == new else new)
        for feed, old, new in zip(feeds, widths, wanted, strict=True)
    ]
