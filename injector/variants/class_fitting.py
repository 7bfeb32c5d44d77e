"""How one injected class fits one row: which arguments it gets, and how it then differs from the old block."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.signatures import Parameter, same_size_padding, signature, usual_names
from yoloinject.errors import Refusal
from yoloinject.model import stock_blocks as stock
from yoloinject.model.document import Row, evaluated
from yoloinject.model.graph import Graph, RowInGraph
from yoloinject.plan.injected import NAMED_OPTIONS
from yoloinject.slots import block, conv, down, slot_named, sppf, unit
from yoloinject.slots._base import Slot
from yoloinject.slots._own_values import pinned_names
from yoloinject.slots._pooling import pool_size, unlike_the_pool
from yoloinject.slots._rows import Call, Misfit
from yoloinject.variants import carrying
from yoloinject.variants.settings import Choices, as_argument, as_yaml, positions
from yoloinject.variants.unread import unread, unread_note

NOTHING: Mapping[str, Any] = MappingProxyType({})
FEW_OPTIONS = 1  # after the channels: `[1024, 5]` is the longest row that the parser takes for an older SPPF


class InjectedClass:
    """The slots know it as their `Part`. `replaced` is the row that it is to replace, if any."""

    def __init__(self, graph: Graph, row_class: RowClass, choices: Choices, replaced: Row | None = None) -> None:
        self.graph, self.parser, self.choices, self.replaced = graph, graph.checkout.parser, choices, replaced
        self.name, self.parent, self.strides = row_class.name, row_class.parent, row_class.strides
        self.record = graph.checkout.injected_classes[self.name][0]
        self.is_users = self.record.manifest is not None
        manifest = graph.checkout.manifest(self.record.key)
        self.group = manifest.group
        self.slot = self._slot(slot_named(row_class.slot))
        self.parameters = graph.parameters(self.name)[self.slot.leading :]
        self.inherited = graph.parameters(self.parent)[1:] if self.parent else []
        self.receivers = carrying.receivers(self.parameters, self.inherited)
        self._pinned = pinned_names(self.parameters, manifest.settings, row_class.tried_with)
        self._given: dict[str, Any] = {}  # what `options` last gave each parameter

    def _slot(self, declared: Slot) -> Slot:
        """A version of a stock block fits the rows that this block fits."""
        if not (self.parent and declared.follows_parent):
            return declared
        sample = replace(self.graph.rows[0], module=self.parent, arguments=[], repeats=1)
        if self.graph.is_a(sample, stock.HALVING):
            return down.SLOT
        others: list[Slot] = [conv.SLOT, sppf.SLOT, unit.SLOT]
        return next((each for each in others if each.kind == self.graph.kind(sample)), block.SLOT)

    def replacing(self) -> Call | None:
        """Return None if the row is of another kind."""
        assert self.replaced
        row, old = self.replaced, RowInGraph(self.graph, self.replaced)
        if self.parent == row.module:
            fixed = {"s": old.factor} if old.kind == "conv" else {}
            call: Call | None = Call(self.name, [*row.arguments[:1], *self.options(old.received, fixed)])
        else:
            call = self.slot.replacing(self, old)
        if not call:
            return None
        if old.kind == self.slot.kind == "block":
            call = replace(call, repeats=carrying.repeats_for(self.graph, row, self.name))
        return replace(call, notes=(*call.notes, *self._differences(old, call)))

    def takes(self, parameter: str) -> bool:
        return parameter in self.receivers

    def options(self, kept: Mapping[str, Any] = NOTHING, fixed: Mapping[str, Any] = NOTHING) -> list[Any]:
        given = self._kept(kept)
        for name, value in fixed.items():
            if parameter := self.receivers.get(name):
                given[parameter.name] = value if not carrying.is_same(value, parameter.value) else parameter.value
        self._check_choices(given)
        for name, parameter in zip(usual_names(self.parameters), self.parameters, strict=True):
            if parameter.name in self.choices.settings:
                given[parameter.name] = self.choices.setting(parameter)
                if name in fixed and given[parameter.name] != fixed[name]:
                    raise Misfit(f"needs {parameter.name}={fixed[name]}, because the rows after it depend on that")
        if self.is_users:
            given = self._padding(given) | given
        self._given = given

        least = self._least_options()
        arguments = {
            each.name: self._as_written(given.get(each.name, each.value))
            for index, each in enumerate(self.parameters)
            if index < least
            or each.name in self.choices.settings
            or as_yaml(given.get(each.name, each.value)) != as_yaml(each.value)
        }
        laid_out = positions(self.name, self.parameters, arguments)
        self._check_scale_rule(laid_out)
        return self._counted_alike(laid_out) if self.parser.counts_arguments(self.name) else laid_out

    def _kept(self, old: Mapping[str, Any]) -> dict[str, Any]:
        """Return the old values that this class can take, by its own names for them."""
        values = dict(old)
        if self.replaced and self._has_scale_rule:  # the parser sets these again, and the yaml stays right at any scale
            written = self.graph.arguments_by_name(self.replaced)
            values |= {name: written[name] for name in self.graph.scale_values(self.replaced) if name in values}
        kernel, padding = values.get("k"), values.get("p")
        if padding is None or (isinstance(kernel, int) and kernel % 2 == 1 and padding == kernel // 2):
            values.pop("p", None)  # it follows from the kernel, which the user may set
        kept: dict[str, Any] = {}
        for name, parameter in self.receivers.items():
            keeps_default = parameter.default and parameter.name in self._pinned | self._unread
            if name in values and parameter in self._reachable and not keeps_default:
                value = carrying.carried(name, values[name], parameter)
                if value is not ...:
                    kept[parameter.name] = value
        return kept

    @cached_property
    def _unread(self) -> set[str]:
        checkout = self.graph.checkout
        lineage = checkout.names.lineage(checkout.tasks, self.name) if self.is_users else []
        return unread([node for _, node in lineage])

    @property
    def _reachable(self) -> list[Parameter]:
        """A row gives its values by position, so it cannot get past a default such as `nn.SiLU()`."""
        stops = (index for index, each in enumerate(self.parameters) if each.default and each.value is ...)
        return self.parameters[: next(stops, None)]

    def _check_choices(self, given: Mapping[str, Any]) -> None:
        for name, parameter in self.receivers.items():
            option, value = self.choices.options.get(parameter.name), given.get(parameter.name, parameter.value)
            if not option or not option.choices or parameter.name in self.choices.settings:
                continue
            if value not in (parameter.value, *option.choices):
                raise Misfit(f"has {name}={value}, which {self.name} cannot have")

    def _padding(self, given: Mapping[str, Any]) -> dict[str, int]:
        values = {name: given[each.name] for name, each in self.receivers.items() if each.name in given}
        padding = same_size_padding(self.receivers, values)
        if padding is None or ("k" not in values and self.slot.kind != "conv"):
            return {}
        parameter = self.receivers["p"]
        return {parameter.name: padding} if parameter in self._reachable and parameter.name not in self._pinned else {}

    def _as_written(self, value: Any) -> Any:
        """A name in the old row, such as `nc`, is the parser's to evaluate in the new row too."""
        is_name = isinstance(value, str) and self.replaced and value in self.replaced.arguments
        return value if is_name and self.replaced and self.replaced.module != "nn.Upsample" else as_argument(value)

    # What the parser does to a version of a stock block

    @property
    def _has_scale_rule(self) -> bool:
        return self.parser.has_scale_rule(self.name, self.graph.model.scale)

    def _least_options(self) -> int:
        """Write all that the old row wrote, as far as the order is the same, and all that the parser expects."""
        least = stock.ARGUMENTS_BEFORE_THE_PARSERS.get(self.parent, 1 if self._has_scale_rule else 0)
        if not self.replaced or self.replaced.module != self.parent:
            return least
        pairs = zip(self._reachable, self.inherited[: len(self.replaced.arguments) - 1], strict=False)
        alike = [ours.name == theirs.name for ours, theirs in pairs]
        return max(least, alike.index(False) if False in alike else len(alike))

    def _check_scale_rule(self, options: list[Any]) -> None:
        """At the larger scales the parser sets some arguments by their position, over or after those of the row."""
        if not self._has_scale_rule:
            return
        scale, values = self.graph.model.scale, self.parser.scale_values(self.name, self.graph.model.scale)
        start = 0
        if self.parser.appends_arguments(self.name):
            start = stock.ARGUMENTS_BEFORE_THE_PARSERS.get(self.parent, len(options))
            if len(options) != start:
                raise Misfit(f"gets more arguments from parse_model at scale {scale}, which these options would move")
        for value, ours, theirs in zip(values, self.parameters[start:], self.inherited[start:], strict=False):
            is_other = ours.name != theirs.name and self._given.get(ours.name, ours.value) is not value
            if is_other or ours.name in self.choices.settings:
                raise Misfit(f"gets its `{ours.name}` from parse_model at scale {scale}, whatever the row says")

    def _counted_alike(self, options: list[Any]) -> list[Any]:
        """The parser gives SPPF another activation if its row is short, so the new row must be short if the old was."""
        if self.replaced and len(self.replaced.arguments[1:]) > FEW_OPTIONS:
            return options + [as_argument(each.value) for each in self._reachable[len(options) : FEW_OPTIONS + 1]]
        if len(options) <= FEW_OPTIONS:
            return options
        if NAMED_OPTIONS not in self.record.body:
            raise Refusal(
                f"with the injected copy of {self.record.key}, these options would also change the activation",
                "Run `yoloinject sync` first.",
            )
        return [{each.name: as_yaml(evaluated(option)) for each, option in zip(self.parameters, options, strict=False)}]

    # How the new row differs from the old

    def _differences(self, old: RowInGraph, call: Call) -> tuple[str, ...]:
        values = old.received
        counterparts = {name: each for name, each in self._counterparts().items() if each.name not in self._unread}
        chosen = {name for name, each in counterparts.items() if each.name in self.choices.settings}
        ours = {name: each for name, each in counterparts.items() if name in values.keys() - {"s", "p", *chosen}}
        by_parser = self.graph.scale_values(replace(old.row, module=self.name, arguments=call.arguments))
        now = {name: self._given.get(each.name, carrying.default_of(each)) for name, each in ours.items()} | by_parser
        kept = {name for name in ours if carrying.is_same(values[name], now[name])}
        notes = self._overruled_defaults(old, [ours[name] for name in ours if name in kept - by_parser.keys()])

        if old.kind == "sppf":
            notes += self._unlike_the_pool(old, call, {*ours, *chosen})
            if not self.is_users and pool_size(old):  # the catalogue's pools are chained, so 5 gives 5, 9 and 13
                kept.add("k")
        else:
            lost = carrying.lost_values(self.graph, old.row, self.name, call.repeats, handled=counterparts)
            notes += carrying.no_parameter_note(self.name, old.row, lost)
        notes += self._without_effect(old)
        for name, parameter in ours.items():
            if name not in kept and values[name] is not ...:
                notes += (
                    carrying.own_value_note(self.name, old.row, {name: values[name]}, {parameter.name: now[name]}),
                )
        if added := {name: value for name, value in by_parser.items() if name not in values}:
            notes += (f"At this scale, parse_model gives {self.name} {carrying.spelt(added)}.",)
        if fixed := {
            name: values[name] for name in self.graph.scale_values(old.row) if name in kept - by_parser.keys()
        }:
            notes += (f"{carrying.spelt(fixed)} is right for this scale. For another scale, write the yaml again.",)
        return notes

    def _counterparts(self) -> dict[str, Parameter]:
        """Return the parameter that a reader would compare with each old value. Some cannot take that value."""
        by_keyword = [each for each in signature(self.graph.checkout, self.name) or [] if not each.positional]
        others = [each for each in (*self.parameters, *by_keyword) if each not in self.receivers.values()]
        return carrying.namesakes(others) | self.receivers

    def _without_effect(self, old: RowInGraph) -> tuple[str, ...]:
        """Name the parameters that seem to take a value of the old row's or the user's, and do not."""
        names = [
            each.name
            for name, each in self._counterparts().items()
            if name in old.received.keys() - {"s", "p"}
            and not old.received[name] == each.value == carrying.PLAIN.get(name)  # both say that it does nothing
        ]
        names += self.choices.settings
        if self.parser.takes_repeats(self.name) and old.row.repeats > 1:
            names += [each.name for each in (signature(self.graph.checkout, self.name) or [])[2:3]]
        return unread_note(self.name, [name for name in dict.fromkeys(names) if name in self._unread])

    def _overruled_defaults(self, old: RowInGraph, kept: list[Parameter]) -> tuple[str, ...]:
        """A user may expect their own default, so say where the old row's value is used in its place."""
        changed = {
            each.name: self._given[each.name]
            for each in kept
            if each.default and as_yaml(self._given.get(each.name, each.value)) != as_yaml(each.value)
        }
        if self.parent == old.module:  # the row shows these itself
            written = [each.name for each in self.inherited[: len(old.arguments) - 1]]
            changed = {name: value for name, value in changed.items() if name not in written}
        if not changed or not self.is_users:
            return ()
        return (f"{self.name} gets {carrying.spelt(changed)} from the old {old.module}. --set can change that.",)

    def _unlike_the_pool(self, old: RowInGraph, call: Call, handled: set[str]) -> tuple[str, ...]:
        """`handled` are the values for which this class has a parameter."""
        if self.parent == old.module:
            is_long = len(call.arguments[1:]) > FEW_OPTIONS and self.parser.counts_arguments(self.name)
            if is_long or not self.parser.counts_arguments(old.module):
                handled = handled | {"act"}
        notes = unlike_the_pool(self.name, old, pools=self.slot.kind == "sppf" and self.takes("k"), kept=handled)
        if self.is_users and "k" in old.received.keys() - handled:
            notes += carrying.no_parameter_note(self.name, old.row, {"k": old.received["k"]})
        return notes
