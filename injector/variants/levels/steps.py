"""Read a neck as the stock ones are made: top-down steps, then bottom-up steps, one level at a time."""

from dataclasses import dataclass

from yoloinject.errors import Refusal
from yoloinject.model import stock_blocks as stock
from yoloinject.model.anatomy import anatomy_of, level_of
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph

LEVELS_FIRST = "Choose the levels on a stock model first, and make your other changes to that yaml."


@dataclass(frozen=True)
class Step:
    """The rows that take the neck from one level to the next."""

    entry: Row  # the row that it continues from
    lead: list[Row]  # up to the row that changes the map's size
    rest: list[Row]  # the Concat, the block, and whatever else follows

    @property
    def rows(self) -> list[Row]:
        return [*self.lead, *self.rest]

    @property
    def side_inputs(self) -> list[int]:
        """Return the numbers of the rows that it reads, other than its entry and its own."""
        own = {row.index for row in (self.entry, *self.rows)}
        return [source for row in self.rows for source in row.inputs if source not in own]


class Neck:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.anatomy = graph, anatomy_of(graph)
        self.upsamplers: dict[int, Row] = {}  # by the level that each one gives
        self.downsamplers: dict[int, Row] = {}
        for row in self.anatomy.neck:
            level, source = level_of(graph, row), level_of(graph, self._source(row))
            if len(row.inputs) > 1 or level is None or source is None or level == source:
                continue
            resizers = self.upsamplers if level < source else self.downsamplers
            if level in resizers or abs(level - source) > 1:
                raise self.not_plain(f"row {row.index} ({row.module}) is one more path to P{level}")
            resizers[level] = row

    def top_down(self, level: int) -> Step:
        """Return the step that comes down to a level. It ends before the next one, or at the neck's output."""
        if level not in self.upsamplers:
            raise self.not_plain(f"no row upsamples to P{level}")
        following = self.upsamplers.get(level - 1)
        return self._step(self.upsamplers[level], self._entry(following) if following else self.output(level))

    def bottom_up(self, level: int) -> Step:
        """Return the step that goes up to a level. It ends at the neck's output there."""
        if level not in self.downsamplers:
            raise self.not_plain(f"no row downsamples to P{level}")
        return self._step(self.downsamplers[level], self.output(level))

    def output(self, level: int) -> Row:
        """Return the neck's result at a level, before the layers that only the head reads."""
        if following := self.downsamplers.get(level + 1):
            return self._entry(following)
        if level not in self.anatomy.head_inputs:
            raise self.not_plain(f"it has no output at P{level}")
        chain = [self.anatomy.head_inputs[level]]
        while self._is_added_layer(chain[-1]):
            chain.append(self._source(chain[-1]))
        if level in self.downsamplers:  # only the level below can show how many of these belong to the head
            chain = chain[: len(self.before_head(level - 1)) + 1]
        return chain[-1]

    def before_head(self, level: int) -> list[Row]:
        """Return the layers between the neck's output and the head, as `--insert before:Detect` adds them."""
        rows: list[Row] = []
        output = self.output(level)
        row = self.anatomy.head_inputs.get(level, output)
        while row is not output:
            if len(row.inputs) > 1 or row.index < output.index:
                raise self.not_plain(f"row {row.index} ({row.module}) joins maps between the neck and the head")
            rows.insert(0, row)
            row = self._source(row)
        return rows

    def not_plain(self, reason: str) -> Refusal:
        return Refusal(
            f"the neck of {self.graph.model.name} is not made of steps that can be repeated or taken out: {reason}",
            LEVELS_FIRST,
        )

    def _step(self, resizer: Row, end: Row) -> Step:
        lead = self._lead(resizer)
        entry = self._source(lead[0])
        numbers = self._needed_for(end) - self._needed_for(entry)
        if resizer.index not in numbers:
            raise self.not_plain(f"row {resizer.index} ({resizer.module}) does not lead to row {end.index}")
        return Step(entry, lead, [row for row in self.anatomy.neck if row.index in numbers and row not in lead])

    def _entry(self, resizer: Row) -> Row:
        return self._source(self._lead(resizer)[0])

    def _lead(self, resizer: Row) -> list[Row]:
        """Return a resizing row, with the 1x1 Conv before an upsampler, and with the layers that only it reads."""
        rows = [resizer]
        while self._is_added_layer(self._source(rows[0])):
            rows.insert(0, self._source(rows[0]))
        if resizer in self.upsamplers.values() and self._is_pointwise(self._source(rows[0])):
            return [self._source(rows[0]), *rows]
        shared = [place for place, row in enumerate(rows[:-1]) if self._count_readers(row) > 1]
        return rows[shared[-1] + 1 :] if shared else rows

    def _is_added_layer(self, row: Row) -> bool:
        """Tell whether a row of the neck is attention or the like, which no stock neck has."""
        graph = self.graph
        is_layer = graph.kind(row) == "other" and len(row.inputs) == 1 and not graph.is_a(row, stock.STOCK)
        return is_layer and row.section == "head" and level_of(graph, row) == level_of(graph, self._source(row))

    def _is_pointwise(self, row: Row) -> bool:
        is_conv = row.section == "head" and self.graph.kind(row) == "conv" and self.graph.factor(row) == 1
        return is_conv and self.graph.arguments_by_name(row).get("k") == 1

    def _source(self, row: Row) -> Row:
        return self.graph.rows[row.inputs[0]]

    def _count_readers(self, row: Row) -> int:
        return sum(row.index in reader.inputs for reader in self.graph.rows)

    def _needed_for(self, end: Row) -> set[int]:
        numbers = {end.index}
        for row in reversed(self.graph.rows):
            if row.index in numbers:
                numbers.update(row.inputs)
        return numbers


@dataclass(frozen=True)
class Stage:
    """The backbone's last stage."""

    entry: Row  # the output of the stage before
    body: list[Row]  # the downsampling row and the block
    closing: list[Row]  # such as SPPF and C2PSA, which stay at the backbone's end


def last_stage(neck: Neck) -> Stage:
    graph, stages = neck.graph, neck.anatomy.stages
    level = max(stages)
    entry, rows = stages.get(level - 1), [stages[level]]
    while entry is None or rows[0].inputs != [entry.index]:
        first = rows[0]
        if entry is None or len(first.inputs) > 1 or first.inputs[0] < entry.index:
            raise Refusal(
                f"the P{level} stage of {graph.model.name} is not one chain of rows that starts from P{level - 1} "
                f"(see row {first.index}, {first.module}), so no stage can be added to its backbone or taken from it",
                "Start from a model with a plain backbone, such as yolo11n.",
            )
        rows.insert(0, graph.rows[first.inputs[0]])
    length = _body_length(graph, rows)
    return Stage(entry, rows[:length], rows[length:])


def _body_length(graph: Graph, rows: list[Row]) -> int:
    """The body ends with the first block after the downsampling row, or with the last of a run of such blocks."""
    length, block = 1, ""
    for place, row in enumerate(rows[1:], 2):
        if graph.kind(row) == "sppf" or graph.is_a(row, stock.PAST_THE_STAGE) or (block and row.module != block):
            break
        if graph.kind(row) != "other" or graph.checkout.parser.scales_width(row.module):
            length, block = place, row.module
    return length
