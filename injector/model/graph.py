"""What each row of a model is, and at which stride it works. No torch is needed unless a block is unknown."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import SYNONYMS, Parameter, signature
from yoloinject.errors import Refusal
from yoloinject.model.document import Row
from yoloinject.model.file_names import Loader
from yoloinject.model.heads import Head, Task, head_by_name, is_named_like_a_head, stock_head
from yoloinject.model.lookup import Model
from yoloinject.model.stock_blocks import (
    DOES_NOTHING,
    FACTOR_FROM_ARGUMENTS,
    FIXED_FACTORS,
    HALVING,
    KEEP_WIDTH,
    PAST_THE_STAGE,
    STAGE_BLOCKS,
    UPSAMPLERS,
    WITH_STRIDE_ARGUMENT,
)
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages.measure import ANY_STRIDE, MEASURE, MeasuredRow, MeasureRequest

Kind = Literal["block", "unit", "conv", "up", "concat", "head", "other"]


class Graph:
    def __init__(self, checkout: Checkout, model: Model, python: Path) -> None:
        self.checkout, self.model, self.python = checkout, model, python
        self.rows = model.document.rows
        self._lineages = {name: self._lineage(name) for name in {row.module for row in self.rows}}

    def _lineage(self, name: str) -> list[str]:
        """An injected twin counts as its parent, whether or not it derives from it."""
        injected = self.checkout.injected_classes.get(name)
        parent = injected[1].parent if injected else ""
        return [name, *self.checkout.lineage(parent)] if parent else self.checkout.lineage(name)

    def is_a(self, row: Row, names: set[str]) -> bool:
        return not names.isdisjoint(self._lineages[row.module])

    def slot(self, row: Row) -> str | None:
        """Return the slot of a row that names an injected class."""
        injected = self.checkout.injected_classes.get(row.module)
        return injected[1].slot if injected else None

    def kind(self, row: Row) -> Kind:
        slot = self.slot(row)
        if row is self.rows[-1] or self.head(row):
            return "head"
        if self.is_a(row, PAST_THE_STAGE):
            return "other"
        if self.is_a(row, STAGE_BLOCKS | {"ResNetLayer"}) or self.checkout.parser.takes_repeats(row.module):
            return "block"
        if self.is_a(row, {"Bottleneck"}) or slot == "unit":
            return "unit"
        if self.is_a(row, WITH_STRIDE_ARGUMENT | HALVING) or slot in ("conv", "down"):
            return "conv"
        if row.module in UPSAMPLERS or slot == "up":
            return "up"
        return "concat" if self.is_a(row, {"Concat"}) or slot == "concat" else "other"

    def head(self, row: Row) -> Head | None:
        """Return the stock head that a row is or derives from. For the last row, a copy's name will do."""
        if head := stock_head(self._lineages[row.module]):
            return head
        return head_by_name(row.module) if row is self.rows[-1] else None

    def may_be_head(self, row: Row) -> bool:
        """Tell whether a row is a head or is named like one. A model may have several."""
        return bool(self.head(row)) or is_named_like_a_head(row.module)

    @property
    def task(self) -> Task:
        head = self.head(self.rows[-1])
        return head.task if head else "detect"

    @cached_property
    def loader(self) -> Loader:
        return Loader(self.checkout)

    @property
    def has_own_numbering(self) -> bool:
        """Tell whether the first row may be a whole backbone, behind which some forks skip row numbers."""
        first, parser = self.rows[0], self.checkout.parser
        return parser.offsets_numbers and not parser.scales_width(first.module) and not self.factor(first)

    def is_stem(self, row: Row) -> bool:
        """Tell whether a row is the first to work on the image."""
        while 0 <= row.inputs[0] < row.index and self.rows[row.inputs[0]].module in DOES_NOTHING:
            row = self.rows[row.inputs[0]]
        return row.inputs[0] < 0

    def parameters(self, name: str) -> list[Parameter]:
        """Return the parameters of a width-scaled class that a row's arguments fill, its width first."""
        parameters = [each for each in signature(self.checkout, name) or [] if each.positional]
        return parameters[1:2] + parameters[3 if self.checkout.parser.takes_repeats(name) else 2 :]

    def arguments_by_name(self, row: Row) -> dict[str, Any]:
        """Name a width-scaled row's arguments, with the defaults of those that it leaves out."""
        given = [None if value == "None" else value for value in row.arguments if not isinstance(value, dict)]
        return {
            SYNONYMS.get(parameter.name, parameter.name): given[index] if index < len(given) else parameter.value
            for index, parameter in enumerate(self.parameters(row.module))
        }

    def factor(self, row: Row) -> float | None:
        """Return how many times smaller a row makes its map, where that is known without building it."""
        try:
            factor = self._factor(row)
        except (LookupError, TypeError, ZeroDivisionError):  # arguments of a form that only building can judge
            return None
        known = isinstance(factor, int | float) and factor > 0 and (factor == 1 or row.repeats == 1)
        return factor if known else None

    def _factor(self, row: Row) -> Any:
        slot = self.slot(row)
        if slot and not self.checkout.injected_classes[row.module][1].parent:
            if slot == "up":
                parameters = (signature(self.checkout, row.module) or [])[1:]
                values: list[Any] = [*row.arguments, *(each.value for each in parameters[len(row.arguments) :])]
                names = [SYNONYMS.get(each.name, each.name) for each in parameters]
                return 1 / (values[names.index("scale")] if "scale" in names else 2)
            return self.arguments_by_name(row).get("s", 1) if slot == "conv" else 2 if slot == "down" else 1
        for name in self._lineages[row.module]:
            if name in FACTOR_FROM_ARGUMENTS:
                return FACTOR_FROM_ARGUMENTS[name](row.arguments)
            if name in WITH_STRIDE_ARGUMENT:
                return self.arguments_by_name(row)["s"]
            if name in FIXED_FACTORS:
                return FIXED_FACTORS[name]
        return None

    @cached_property
    def known_strides(self) -> list[float | None]:
        """Return the stride of each row's output, as far as the table of blocks goes. A head has none."""
        strides: list[float | None] = []
        for row in self.rows:
            level = row.arguments[0] if self.slot(row) == "levels" and row.arguments else 0
            followed = level if isinstance(level, int) and 0 <= level < len(row.inputs) else 0
            source = row.inputs[-1 - followed if self.slot(row) == "levels" or row.module == "CBFuse" else 0]
            before = 1 if source == -1 == row.index - 1 else strides[source] if 0 <= source < row.index else None
            factor = self.factor(row)
            strides.append(before * factor if before and factor and self.kind(row) != "head" else None)
        return strides

    @property
    def measured(self) -> list[MeasuredRow]:
        """Return each row's `name`, `parameters`, `shape` and `stride`, from building the model."""
        if isinstance(self._built, ProbeFailure):
            raise self._built
        return self._built

    @cached_property
    def _built(self) -> list[MeasuredRow] | ProbeFailure:
        try:
            return run_probe(
                MEASURE,
                MeasureRequest(configs=[self.model.config], size=ANY_STRIDE),
                self.checkout.package,
                self.python,
            )[0]
        except ProbeFailure as failure:
            return failure  # kept, since a second try would take as long and end alike

    def stride(self, index: int) -> float | None:
        """Return a row's stride, building the model only if an unknown block lies before that row."""
        if self.known_strides[index] or self.kind(self.rows[index]) == "head":
            return self.known_strides[index]
        try:
            stride: float | None = self.measured[index]["stride"]
        except ProbeFailure as failure:
            row = next(row for row in self.rows if not self.known_strides[row.index])
            raise Refusal(
                f"stages are unknown past row {row.index} ({row.module}), and {self.model.name} could not be built "
                f"to measure them: {failure.error}",
                "Choose rows by number or by name instead.",
            ) from failure
        return stride

    def written_width(self, index: int) -> int | None:
        """Return the width, as a yaml writes it, that the parser scales to this row's real width."""
        if not 0 <= index < len(self.rows):
            return None
        row = self.rows[index]
        passes_on = self.is_a(row, KEEP_WIDTH | {"CBFuse"}) or self.slot(row) in ("layer", "up", "sum")
        if passes_on and row.inputs[-1] < index:
            return self.written_width(row.inputs[-1])
        width = None
        if self.checkout.parser.scales_width(row.module) and self.factor(row):
            width = row.arguments[0] if row.arguments else None
        elif row.module in ("HGBlock", "HGStem") and len(row.arguments) > 1:  # their widths are not scaled
            _, multiple, limit, *_ = self.model.document.scales.get(self.model.scale, [1, 0, 0])
            width = row.arguments[1] if multiple == 1 and row.arguments[1] <= limit else None
        return width if isinstance(width, int) else None


def stage_name(stride: float | None) -> str:
    """Return P4 for stride 16, and nothing for a stride that is no power of two."""
    level = int(stride or 0).bit_length() - 1
    return f"P{level}" if level >= 0 and 2**level == stride else ""
