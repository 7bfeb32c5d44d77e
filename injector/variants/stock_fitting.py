"""How one of ultralytics' own blocks fits a row. The old row's arguments are carried over by name."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from yoloinject.checkout.signatures import SYNONYMS, Parameter, signature
from yoloinject.model import stock_blocks as stock
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph, RowInGraph
from yoloinject.slots._pooling import ensure_same_channels, pool_size, unlike_the_pool
from yoloinject.slots._rows import Call, Misfit
from yoloinject.variants.carrying import is_same, lost_values, no_parameter_note, own_value_note, repeats_for
from yoloinject.variants.settings import Choices, as_argument, as_yaml, positions, value_needed


class StockBlock:
    def __init__(self, graph: Graph, name: str, choices: Choices) -> None:
        self.graph, self.name, self.choices, self.parser = graph, name, choices, graph.checkout.parser
        self.scaled = self.parser.scales_width(name)  # or else it keeps its input's channels, as AIFI does
        self.parameters = (graph.parameters(name) if self.scaled else signature(graph.checkout, name) or [])[1:]
        self.names = {SYNONYMS.get(each.name, each.name) for each in self.parameters}
        sample = replace(graph.rows[0], module=name, arguments=[], repeats=1)
        self.kind = graph.kind(sample)
        self.halves = graph.is_a(sample, stock.HALVING)
        if graph.is_a(sample, stock.UNITS):
            self.kind = "unit"

    def replacing(self, row: Row) -> Call | None:
        """Return None if the row is of another kind."""
        old = RowInGraph(self.graph, row)
        if not self._can_replace(old):
            return None
        if row.module == self.name and not self.choices.settings:
            raise Misfit(f"needs no change to be {self.name}")
        if old.kind == "up":
            return self._enlarging(old)
        if not self.scaled:
            ensure_same_channels(self.name, old)
            return Call(self.name, self._options({}), unlike_the_pool(self.name, old, pools=False))
        if old.kind == "sppf" and row.module != self.name:
            return self._pooling(old)
        return self._carrying(old)

    def following(self, source: int) -> Call | None:
        if self.halves or self.kind == "up":
            return None
        if not self.scaled:
            return Call(self.name, self._options({}))
        if (width := self.graph.outputs[source][0].width) is None:
            raise Misfit(f"gives channels that no row can state, and {self.name} needs them")
        values = {"s": 1} | self._hidden_channels(source)
        return Call(self.name, [width, *self._options(values, fixed="s")])

    def _can_replace(self, old: RowInGraph) -> bool:
        if self.kind == "up":
            return old.module == "nn.Upsample"
        if not old.scales_width:
            return False
        if not self.scaled:
            return old.kind == "sppf" or self.graph.is_a(old.row, stock.PAST_THE_STAGE)
        # C2PSA and its like are whole blocks too, though they belong to no stage.
        return old.kind == self.kind or ({old.kind, self.kind} <= {"block", "other"} and old.factor == 1)

    def _enlarging(self, old: RowInGraph) -> Call:
        width = self.graph.outputs[old.row.inputs[0]][0].width
        if not width or not old.factor:
            raise Misfit(f"has channels or a factor that no row can state, and {self.name} needs them")
        factor = round(1 / old.factor)
        return Call(self.name, [width, *self._options({"k": factor, "s": factor}, fixed="s", at_least=2)])

    def _pooling(self, old: RowInGraph) -> Call:
        values = self._hidden_channels(old.row.inputs[0])
        if size := pool_size(old):
            side_by_side = any(isinstance(each.value, tuple) for each in self.parameters)
            values["k"] = (size, 2 * size - 1, 3 * size - 2) if side_by_side else size
        notes = unlike_the_pool(self.name, old, pools=True)
        if "c3" in values:
            notes += (
                f"With c3={values['c3']}, {self.name} computes what the classic SPPF does. ultralytics does not "
                "scale c3, so write the yaml again for another scale.",
            )
        return Call(self.name, [old.arguments[0], *self._options(values)], notes)

    def _hidden_channels(self, source: int) -> dict[str, Any]:
        """The parser does not scale SPPELAN's c3, so it is half of the input's real channels, as in SPPF."""
        if self.kind != "sppf" or "c3" not in self.names or "c3" in self.choices.settings:
            return {}
        return {"c3": self.graph.channels(source) // 2}

    def _carrying(self, old: RowInGraph) -> Call:
        given = dict(list(old.named.items())[1:])
        if "c3k" in given and self.parser.has_scale_rule(old.module, self.graph.model.scale):
            given["c3k"] = True  # whatever the row says
        written = list(given)[: len(old.arguments) - 1]
        values = {name: value for name, value in given.items() if self._takes(name, value)}
        implied = {"p"}  # these the new block keeps in its own way
        if old.kind == "conv":
            values |= self._kernel_and_stride(old)
            implied |= {"s", "k"} if self.halves and given.get("k") == 3 else {"s"}
        handled = {*values, *implied, *self.choices.settings}
        if "n" in self.choices.settings:
            handled.add("repeats")
        repeats = repeats_for(self.graph, old.row, self.name)
        lost = lost_values(self.graph, old.row, self.name, repeats, handled)

        at_least = len(written) if old.module == self.name else 0
        arguments = [old.arguments[0], *self._options(values, fixed="s", at_least=at_least)]
        notes = self._not_carried(old.row, lost)
        if self.parser.counts_arguments(self.name) and len(old.arguments) <= 2 < len(arguments):
            notes += (f"With these options, ultralytics builds the first Conv of {self.name} with no activation.",)
        return Call(self.name, arguments, notes, repeats)

    def _not_carried(self, row: Row, lost: Mapping[str, Any]) -> tuple[str, ...]:
        own = {each.name: each.value for each in self.parameters if each.name in lost and each.value is not ...}
        notes = no_parameter_note(self.name, row, {name: value for name, value in lost.items() if name not in own})
        for name, value in own.items():
            if not is_same(lost[name], value):
                notes += (own_value_note(self.name, row, {name: lost[name]}, {name: value}),)
        return notes

    def _takes(self, name: str, value: Any) -> bool:
        """A namesake must be the same sort of value: Bottleneck's k is a pair, and GhostBottleneck's a number."""
        parameter = next((each for each in self.parameters if SYNONYMS.get(each.name, each.name) == name), None)
        if not parameter or value is ... or (self.halves and name == "s"):
            return False
        return isinstance(parameter.value, tuple | list) == isinstance(value, tuple | list)

    def _kernel_and_stride(self, old: RowInGraph) -> dict[str, Any]:
        """Return what keeps the map's size. ADown, for one, names neither."""
        has_stride = "s" in self.names and not self.halves
        if not old.factor or not (has_stride or old.factor == (2 if self.halves else 1)):
            raise Misfit(f"has stride {old.factor}, which {self.name} does not")
        if self.name in stock.SPLITS_ITS_INPUT and self.graph.is_stem(old.row):
            raise Misfit(f"reads the image, whose channels {self.name} cannot halve")
        kernel = old.named.get("k", 3)
        usual = isinstance(kernel, int) and kernel % 2 == 1 and old.named.get("p") in (None, kernel // 2)
        if not usual and not (has_stride and "p" in self.names):
            raise Misfit(f"has a kernel or a padding that {self.name} cannot match")
        values = {"k": kernel} if "k" in self.names else {}
        if usual:
            values["p"] = None  # worked out from the kernel, whichever the user sets
        return values | ({"s": round(old.factor)} if has_stride else {})

    def _options(self, values: Mapping[str, Any], fixed: str = "", at_least: int = 0) -> list[Any]:
        """Lay out the arguments after the channels: what the user set, else these values, else the defaults."""
        scale = self.graph.model.scale
        has_rule = self.parser.has_scale_rule(self.name, scale)
        exactly = stock.ARGUMENTS_BEFORE_THE_PARSERS.get(self.name, 0)
        arguments = {}
        for index, parameter in enumerate(self.parameters):
            name, option = SYNONYMS.get(parameter.name, parameter.name), self.choices.options.get(parameter.name)
            stated = option.default if option else None
            value = values.get(name, parameter.value if stated is None else stated)
            if parameter.name in self.choices.settings:
                chosen = self.choices.setting(Parameter(parameter.name, ast.parse(repr(value), mode="eval").body))
                if name == fixed and chosen != value:
                    raise Misfit(f"needs {parameter.name}={value}, because the rows after it depend on that")
                if has_rule and not exactly and index == 0:
                    raise Misfit(f"gets its `{name}` from parse_model at scale {scale}, whatever the row says")
                value = chosen
            if value is ... and parameter.default is None:
                raise value_needed(self.name, parameter)
            is_needed = index < max(at_least, exactly) or stated is not None or parameter.default is None
            if is_needed or as_yaml(value) != as_yaml(parameter.value):
                arguments[parameter.name] = as_argument(value)
        laid_out = positions(self.name, self.parameters, arguments)
        if has_rule and exactly and len(laid_out) > exactly:
            raise Misfit(
                f"would get more arguments from parse_model at scale {scale}, and they would go to the wrong parameters"
            )
        return laid_out
