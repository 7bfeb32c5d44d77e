"""What each row of a model is, and which maps it gives. No torch is needed unless a block is unknown."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import Parameter, signature, usual_names
from yoloinject.errors import Refusal
from yoloinject.model import stock_blocks as stock
from yoloinject.model.document import Row
from yoloinject.model.file_names import Loader
from yoloinject.model.heads import Head, Task, head_by_name, is_named_like_a_head, stock_head
from yoloinject.model.lookup import Model
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages import Answer, Probe, Request
from yoloinject.probes.messages.measure import ANY_STRIDE, MEASURE, MeasuredRow, MeasureRequest
from yoloinject.slots import slot_named
from yoloinject.slots._base import Slot
from yoloinject.slots._rows import Inputs, Kind, Output

IMAGE = Output(width=None, stride=1)
UNKNOWN = Output(width=None, stride=None)
FINE_STRIDE = 8  # up to this stride, attention over all positions takes much memory


class Graph:
    def __init__(self, checkout: Checkout, model: Model, python: Path) -> None:
        self.checkout, self.model, self.python = checkout, model, python
        self.rows = model.document.rows
        self._lineages = cache(self._lineage)

    def _lineage(self, name: str) -> list[str]:
        """An injected class counts as its parent, whether or not it derives from it."""
        injected = self.checkout.injected_classes.get(name)
        parent = injected[1].parent if injected else ""
        return [name, *self.checkout.lineage(parent)] if parent else self.checkout.lineage(name)

    @cached_property
    def loader(self) -> Loader:
        return Loader(self.checkout)

    # What a row is

    def is_a(self, row: Row, names: set[str]) -> bool:
        return not names.isdisjoint(self._lineages(row.module))

    def slot_of(self, name: str) -> Slot | None:
        """Return the slot that describes an injected class. One with a stock parent is described by that."""
        injected = self.checkout.injected_classes.get(name)
        return slot_named(injected[1].slot) if injected and not injected[1].parent else None

    def kind(self, row: Row) -> Kind:
        slot = self.slot_of(row.module)
        if row is self.rows[-1] or self.head(row):
            return "head"
        if self.is_a(row, stock.POOLING):
            return "sppf"
        if self.is_a(row, stock.PAST_THE_STAGE):
            return "other"
        if slot and slot.kind != "other":
            return slot.kind
        if self.is_a(row, stock.STAGE_BLOCKS | {"ResNetLayer"}) or self.checkout.parser.takes_repeats(row.module):
            return "block"
        if self.is_a(row, {"Bottleneck"}):
            return "unit"
        if self.is_a(row, stock.WITH_STRIDE_ARGUMENT | stock.HALVING):
            return "conv"
        if row.module in stock.UPSAMPLERS:
            return "up"
        return "concat" if self.is_a(row, {"Concat"}) else "other"

    def head(self, row: Row) -> Head | None:
        """Return the stock head that a row is or derives from. For the last row, a copy's name will do."""
        if head := stock_head(self._lineages(row.module)):
            return head
        return head_by_name(row.module) if row is self.rows[-1] else None

    def may_be_head(self, row: Row) -> bool:
        """Tell whether a row is a head or is named like one. A model may have several."""
        return bool(self.head(row)) or is_named_like_a_head(row.module)

    @property
    def task(self) -> Task:
        head = self.head(self.rows[-1])
        return head.task if head else "detect"

    def is_stem(self, row: Row) -> bool:
        """Tell whether a row is the first to work on the image."""
        while 0 <= row.inputs[0] < row.index and self._gives_an_image(self.rows[row.inputs[0]]):
            row = self.rows[row.inputs[0]]
        return row.inputs[0] == -1

    def _gives_an_image(self, row: Row) -> bool:
        injected = self.checkout.injected_classes.get(row.module)
        return row.module in stock.DOES_NOTHING or bool(injected and injected[1].on_image)

    def joins_maps(self, row: Row) -> bool:
        """Tell whether a row's inputs must all have one size."""
        slot = self.slot_of(row.module)
        return slot.joins_maps if slot else row.module == "Concat"

    def sets_head_type(self, row: Row) -> bool:
        """Tell whether the parser clears `legacy` at this row. That flag picks the head's class branch."""
        slot = self.slot_of(row.module)
        by_arguments = bool(slot and slot.sets_head_type(RowInGraph(self, row)))
        return by_arguments or self.checkout.parser.sets_head_type(row.module)

    def gives_list(self, row: Row) -> bool:
        """Tell whether a row is an injected one that returns a list of maps, if only of one."""
        slot = self.slot_of(row.module)
        return bool(slot and slot.gives_list)

    def gives_one_map(self, row: Row) -> bool:
        several = self.gives_list(row) or len(self.outputs[row.index]) > 1 or self.is_a(row, stock.NOT_ONE_MAP)
        return not several and self.kind(row) != "head"

    @property
    def has_own_numbering(self) -> bool:
        """Tell whether the first row may be a whole backbone, behind which some forks skip row numbers."""
        first, parser = self.rows[0], self.checkout.parser
        return parser.offsets_numbers and not parser.scales_width(first.module) and not self.factor(first)

    # Its arguments

    def parameters(self, name: str) -> list[Parameter]:
        """Return the parameters that a row's arguments fill. For a width-scaled class, its width comes first."""
        parameters = [each for each in signature(self.checkout, name) or [] if each.positional]
        slot = self.slot_of(name)
        if slot and not slot.twin:
            return parameters[slot.supplied - slot.leading :]
        after_widths = 3 if self.checkout.parser.takes_repeats(name) else 2
        return parameters[1:2] + parameters[after_widths:]

    def arguments_by_name(self, row: Row) -> dict[str, Any]:
        """Name the values of a row's arguments, with the defaults of those that it leaves out."""
        given = [value for value in row.values if not isinstance(value, dict)]
        parameters = self.parameters(row.module)
        values = [*given, *(each.value for each in parameters[len(given) :])]
        return dict(zip(usual_names(parameters), values, strict=False))

    def scale_values(self, row: Row) -> dict[str, Any]:
        """Name the values that the parser gives a row at this scale, over its first option or after its last."""
        parser = self.checkout.parser
        start = len(row.arguments) if parser.appends_arguments(row.module) else 1
        names = usual_names(self.parameters(row.module))[start:]
        return dict(zip(names, parser.scale_values(row.module, self.model.scale), strict=False))

    def received(self, row: Row) -> dict[str, Any]:
        """Name the values that a row's class really gets, apart from its channels."""
        if row.module == "nn.Upsample":
            return {"mode": row.values[2] if len(row.values) > 2 else "nearest"}
        named = list(self.arguments_by_name(row).items())
        return dict(named[1:] if self.checkout.parser.scales_width(row.module) else named) | self.scale_values(row)

    def takes_classes_first(self, row: Row) -> bool:
        """Tell whether a row's first argument is the number of classes."""
        if head := self.head(row):
            return head.has_classes
        parameters = signature(self.checkout, row.module)
        return bool(parameters and parameters[0].name in ("nc", "num_classes"))

    # The maps that it gives

    @cached_property
    def outputs(self) -> list[list[Output]]:
        """Return the maps that each row gives, as far as they are known without building the model."""
        outputs: list[list[Output]] = []
        for row in self.rows:
            earlier = dict(enumerate(outputs)) or {-1: [IMAGE]}
            inputs = [earlier.get(source, [UNKNOWN]) for source in row.inputs]
            outputs.append([UNKNOWN] if self.kind(row) == "head" else self._outputs(row, inputs))
        return outputs

    @cached_property
    def known_strides(self) -> list[float | None]:
        """Return the stride of each row's output. A head has none, and nor has a row with maps of several sizes."""
        return [_common_stride(maps) for maps in self.outputs]

    def factor(self, row: Row) -> float | None:
        """Return how many times smaller a row makes its map, where that is known without building it."""
        slot = self.slot_of(row.module)
        if slot and slot.takes_list:
            return None  # its inputs have several sizes
        return _common_stride(self._outputs(row, [[IMAGE] for _ in row.inputs]))

    def _outputs(self, row: Row, inputs: Inputs) -> list[Output]:
        slot = self.slot_of(row.module)
        try:
            maps = slot.outputs(RowInGraph(self, row), inputs) if slot else self._stock_outputs(row, inputs)
        except (LookupError, TypeError, ArithmeticError):  # arguments of a form that only building can judge
            return [UNKNOWN]
        maps = [_plausible(each) for each in maps] or [UNKNOWN]
        if row.repeats != 1 and maps[0].stride != inputs[0][0].stride:
            return [UNKNOWN]  # how often it is repeated depends on the scale
        return maps

    def _stock_outputs(self, row: Row, inputs: Inputs) -> list[Output]:
        if self.is_a(row, {"CBFuse"}):
            return [inputs[-1][0]]
        source, factor = inputs[0][0], self._stock_factor(row)
        if factor is None:
            return [UNKNOWN]
        if self.is_a(row, {"CBLinear"}):  # its widths are not scaled
            return [source.smaller(factor, None) for _ in row.arguments[0]]
        return [source.smaller(factor, self._stock_width(row, source))]

    def _stock_factor(self, row: Row) -> Any:
        for name in self._lineages(row.module):
            if name in stock.FACTOR_FROM_ARGUMENTS:
                return stock.FACTOR_FROM_ARGUMENTS[name](row.values)
            if name in stock.WITH_STRIDE_ARGUMENT:
                return self.arguments_by_name(row)["s"]
            if name in stock.FIXED_FACTORS:
                return stock.FIXED_FACTORS[name]
        return None

    def _stock_width(self, row: Row, source: Output) -> Any:
        if self.is_a(row, stock.KEEP_WIDTH):
            return source.width
        if self.checkout.parser.scales_width(row.module):
            return row.arguments[0] if row.arguments else None
        if row.module in ("HGBlock", "HGStem") and len(row.arguments) > 1:  # their widths are not scaled
            _, multiple, *limit = self.model.document.scales.get(self.model.scale, [1, 0])
            if multiple == 1 and limit and row.arguments[1] <= limit[0]:
                return row.arguments[1]
        return None

    # What building it shows

    def ask(self, probe: Probe[Request, Answer], request: Request) -> Answer:
        """Run a probe on the checkout, with any changes that are only planned."""
        return run_probe(probe, request, self.checkout.package, self.python, planned=self.checkout.planned_text)

    @property
    def measured(self) -> list[MeasuredRow]:
        """Return each row's `name`, `parameters`, `shape` and `stride`, from building the model."""
        if isinstance(self._built, ProbeFailure):
            raise self._built
        return self._built

    @cached_property
    def _built(self) -> list[MeasuredRow] | ProbeFailure:
        request = MeasureRequest(configs=[self.model.config], size=ANY_STRIDE)
        try:
            return self.ask(MEASURE, request)[0]
        except ProbeFailure as failure:
            return failure  # kept, since a second try would take as long and end alike

    def channels(self, index: int) -> int:
        """Return the real channels that a row gives, by building the model."""
        try:
            return (self.measured[index]["shape"] or [0])[0]
        except ProbeFailure as failure:
            raise Refusal(
                f"{self.model.name} could not be built to measure the channels of row {index}: {failure.error}",
                "Correct the yaml, or name a Python that can run the checkout with --python.",
            ) from failure

    def stride(self, index: int) -> float | None:
        """Return a row's stride, building the model only if an unknown block lies before that row."""
        if self.known_strides[index] or not self.gives_one_map(self.rows[index]):
            return self.known_strides[index]
        try:
            return self.measured[index]["stride"]
        except ProbeFailure as failure:
            row = next(row for row in self.rows if not self.outputs[row.index][0].stride)
            raise Refusal(
                f"levels are unknown after row {row.index} ({row.module}), and {self.model.name} could not be built "
                f"to measure them: {failure.error}",
                "Choose rows by number or by name instead.",
            ) from failure


@dataclass(frozen=True)
class RowInGraph:
    """A row as the slots see it: their `ModelRow`."""

    graph: Graph
    row: Row

    @property
    def module(self) -> str:
        return self.row.module

    @property
    def arguments(self) -> list[Any]:
        return self.row.arguments

    @property
    def named(self) -> dict[str, Any]:
        return self.graph.arguments_by_name(self.row)

    @property
    def received(self) -> dict[str, Any]:
        return self.graph.received(self.row)

    @property
    def kind(self) -> Kind:
        return self.graph.kind(self.row)

    @property
    def factor(self) -> float | None:
        return self.graph.factor(self.row)

    @property
    def scales_width(self) -> bool:
        return bool(self.row.arguments) and self.graph.checkout.parser.scales_width(self.row.module)

    @property
    def keeps_channels(self) -> bool:
        graph, rows = self.graph, (self.row.inputs[0], self.row.index)
        if rows[0] < 0:
            return False
        read, given = (graph.outputs[index][0].width for index in rows)
        # The parser rounds and limits channels, so two written numbers may still give the same.
        return bool(read and read == given) or graph.channels(rows[0]) == graph.channels(rows[1])

    @property
    def input_strides(self) -> list[float | None]:
        return [self.graph.stride(source) for source in self.row.inputs]


def stage_name(stride: float | None) -> str:
    """Return P4 for stride 16, and nothing for a stride that is no power of two."""
    level = int(stride or 0).bit_length() - 1
    return f"P{level}" if level >= 0 and 2**level == stride else ""


def _plausible(output: Output) -> Output:
    """Forget what a row's arguments have made nonsense of: a yaml may hold anything."""
    width, stride = output.width, output.stride
    is_stride = isinstance(stride, int | float) and 0 < stride < 2**20
    return Output(width if isinstance(width, int) else None, stride if is_stride else None)


def _common_stride(maps: list[Output]) -> float | None:
    strides = {each.stride for each in maps}
    return strides.pop() if len(strides) == 1 else None
