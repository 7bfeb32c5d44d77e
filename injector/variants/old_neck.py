"""The neck that a new one replaces: which of its rows go, which stay, and what the new one takes over from it."""

from collections.abc import Iterable
from functools import cached_property

from yoloinject.errors import Refusal
from yoloinject.model.anatomy import anatomy_of, level_of
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph

NECK_KINDS = ("block", "unit", "conv", "up", "concat")  # what every neck is made of


class OldNeck:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        anatomy = anatomy_of(graph)
        self.head, self.head_inputs = anatomy.head, anatomy.head_inputs
        opening = self._opening(anatomy.neck)
        self.before = [*anatomy.backbone, *opening]  # the rows that the new neck may read
        self.rows = anatomy.neck[len(opening) :]
        self.stages = dict(anatomy.stages)
        if opening:
            self.stages[self.level(opening[-1])] = opening[-1]

    def level(self, row: Row) -> int:
        if (level := level_of(self.graph, row)) is None:
            raise Refusal(
                f"row {row.index} ({row.module}) of {self.graph.model.name} is not one level, such as P3",
                "Start from a model without that row.",
            )
        return level

    def _opening(self, neck: list[Row]) -> list[Row]:
        """Return the first rows, up to a layer such as AIFI or SPP. They finish the backbone's work, so they stay."""
        graph, count = self.graph, 0
        for position, row in enumerate(neck):
            if row.inputs != [row.index - 1] or level_of(graph, row) != level_of(graph, graph.rows[row.index - 1]):
                break
            if graph.kind(row) not in NECK_KINDS:
                count = position + 1
        return neck[:count]

    @cached_property
    def blocks(self) -> dict[int, Row]:
        """Return the block that makes each of the head's levels. In YOLOv3 and YOLOv6 that is a simpler layer."""
        blocks = {}
        for level, output in self.head_inputs.items():
            rows = [row for row in self.leading_to([output]) if level_of(self.graph, row) == level]
            repeated = [row for row in rows if self.graph.kind(row) == "block"]
            plain = [row for row in rows if self.graph.kind(row) in ("unit", "conv") and self.graph.factor(row) == 1]
            if candidates := [row for row in repeated or plain if row.arguments and type(row.arguments[0]) is int]:
                blocks[level] = candidates[-1]
        return blocks

    @cached_property
    def kept(self) -> list[Row]:
        """Return the rows that only work on the blocks' outputs for the head, as attention before Detect does."""
        blocks = {row.index for row in self.blocks.values()}
        following: set[int] = set()
        for row in self.rows:
            if row.index not in blocks and set(row.inputs) <= blocks | following:
                following.add(row.index)
        return self.leading_to(self.head_inputs.values(), among=[row for row in self.rows if row.index in following])

    @cached_property
    def outputs(self) -> dict[int, int]:
        """Return the level of each row whose readers will read the new neck instead, by its number."""
        read = {source for row in (*self.kept, self.head) for source in row.inputs}
        return {index: self.level(self.graph.rows[index]) for index in sorted(read - {row.index for row in self.kept})}

    @cached_property
    def levels(self) -> list[int]:
        """Return the levels that the neck joins. It may read a coarser one than it gives to the head."""
        read = {source for row in self.rows for source in row.inputs}
        joined = [*self.outputs.values(), *(level for level, row in self.stages.items() if row.index in read)]
        return list(range(min(self.outputs.values()), max(joined) + 1))

    def leading_to(self, ends: Iterable[Row], among: list[Row] | None = None) -> list[Row]:
        """Return those of the neck's rows, or of `among`, that are one of `ends` or lead to one."""
        wanted, found = {row.index for row in ends}, []
        for row in reversed(self.rows if among is None else among):
            if row.index in wanted:
                found.append(row)
                wanted.update(row.inputs)
        return found[::-1]

    @cached_property
    def fusing(self) -> list[Row]:
        """Return the rows that make the outputs."""
        return self.leading_to(self.graph.rows[index] for index in self.outputs)
