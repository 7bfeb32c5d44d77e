"""Lay out the edited model's rows, with every `from` pointing where it did or at the layer that now stands between."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from yoloinject.model.document import Row
from yoloinject.variants.fitting import Layer
from yoloinject.variants.placement import Edits


@dataclass(frozen=True)
class NewRow:
    index: int
    sources: int | list[int]
    repeats: int
    module: str
    arguments: list[Any]
    beside: Row  # the row of the base that this one is, or was inserted next to
    side: str = ""  # "before" or "after", for an inserted row

    @property
    def fields(self) -> list[Any]:
        return [self.sources, self.repeats, self.module, self.arguments]

    @property
    def changed(self) -> bool:
        return bool(self.side) or self.module != self.beside.module


def lay_out(rows: Sequence[Row], edits: Edits) -> list[NewRow]:
    laid: list[NewRow] = []
    outputs = {-1: -1}  # an old row's number -> the new row that its readers read

    def insert(layer: Layer, sources: int | list[int], beside: Row, side: str) -> int:
        relative = -1 if sources == len(laid) - 1 else sources
        laid.append(NewRow(len(laid), relative, 1, layer.module, layer.arguments, beside, side))
        return len(laid) - 1

    for row in rows:
        inputs = [outputs.get(source, source) for source in row.inputs]
        for position in range(len(inputs)):
            for layer in edits.before.get((row.index, position), []):
                inputs[position] = insert(layer, inputs[position], row, "before")
        if row.index in edits.fusing:
            inputs = [insert(layer, inputs, row, "before") for layer in edits.fusing[row.index]]
        # Each reference stays in the form in which it was written, relative or absolute.
        written = row.sources if isinstance(row.sources, list) else [row.sources]
        sources = [new - len(laid) if old < 0 else new for old, new in zip(written, inputs, strict=True)]
        layer = edits.replaced.get(row.index) or Layer(row.module, row.arguments)
        form = sources if isinstance(row.sources, list) else sources[0]
        laid.append(NewRow(len(laid), form, row.repeats, layer.module, layer.arguments, row))
        for layer in edits.after.get(row.index, []):
            insert(layer, len(laid) - 1, row, "after")
        outputs[row.index] = len(laid) - 1
    return laid
