"""How one module fits one row: under which class, and with which arguments."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.checkout.meanings import meaning_of
from yoloinject.checkout.namesakes import rebound
from yoloinject.checkout.records import Record
from yoloinject.checkout.signatures import SYNONYMS, Parameter, constructor
from yoloinject.errors import Refusal
from yoloinject.model.document import Row, evaluated
from yoloinject.model.graph import Graph, RowInGraph
from yoloinject.model.stock_blocks import UNCONDITIONAL
from yoloinject.plan.host_variants import LIKE_STOCK, TAKES_THEN
from yoloinject.plan.injected import NAMED_OPTIONS
from yoloinject.slots import slot_named
from yoloinject.slots._base import Slot
from yoloinject.slots._rows import Call, Misfit, kept_from
from yoloinject.variants.settings import as_argument, as_yaml, attention_key, ensure_current, parse_value, positions
from yoloinject.variants.stock_fitting import StockBlock
from yoloinject.variants.stock_modules import module_manifest

NOTHING: Mapping[str, Any] = MappingProxyType({})
FEW_OPTIONS = 1  # after the width: `[1024, 5]` is the longest row that the parser takes for an older SPPF


class Fitter:
    def __init__(self, graph: Graph, key: str, settings: Mapping[str, str], only: str | None = None) -> None:
        """`key` may also be a stock block's name. `only` names the one class to use, where the user asked for it."""
        self.graph, self.checkout, self.key = graph, graph.checkout, key
        self.name, self._only = only or key, only
        self.manifest = module_manifest(self.checkout, key)
        self.options = self.manifest.all_options
        self.settings = {name: text for name, text in settings.items() if name in self.options}
        self.used: set[str] = set()  # the settings that have reached a row
        self._stock = [StockBlock(graph, each.name, self) for each in self.manifest.stock_blocks if not only]
        declared = {self.record.prefix + each.name for each in self.manifest.classes}
        classes = [each for each in self.record.classes if only in (None, each.name)] if self.manifest.has_code else []
        self._hosts = {each.parent: each for each in classes if each.name not in declared}
        self._classes = [each for each in classes if each.name in declared]
        if self._hosts:  # a whole block then stands in for a host only on request: the host's variant changes less
            self._classes = [each for each in self._classes if each.parent or slot_named(each.slot).kind != "block"]

    def unused(self) -> "Fitter":
        """Return the same module for a trial, which must not count as a use of these settings."""
        return Fitter(self.graph, self.key, self.settings, self._only)

    @property
    def record(self) -> Record:
        return self.checkout.records[self.key]

    @property
    def only_host(self) -> str:
        """Return C2f if the user asked for C2f_EMA, and nothing if for no such class."""
        return next((host for host, variant in self._hosts.items() if variant.name == self.name), "")

    @property
    def quadratic_key(self) -> str:
        """Return its key or that of the attention inside it, whichever costs the square of the map's area."""
        if self.manifest.quadratic:
            return self.key
        meaning = meaning_of(self.checkout, self.settings["then"]) if "then" in self.settings else None
        inner = meaning.key if meaning else ""
        return inner if inner in self.checkout.records and self.checkout.manifest(inner).quadratic else ""

    def needs_trial(self, call: Call) -> bool:
        """Tell whether only building the model can show that a row of this module works."""
        is_stock = any(block.name == call.module for block in self._stock)
        return is_stock and (call.module not in UNCONDITIONAL or bool(self.settings))

    @property
    def follows_output(self) -> bool:
        """Tell whether this module in a host computes what it would as a row after that host."""
        return "where" in self.options and self.settings.get("where", "output").lower() == "output"

    def replacing(self, row: Row) -> Call:
        if row.module in self.graph.model.document.config:
            raise Misfit("takes its module from a top-level key")
        if row.module in self.checkout.injected_classes:
            raise Misfit(f"already holds {self.checkout.injected_classes[row.module][0].key}")
        derived = row.module in self._hosts or any(each.parent == row.module for each in self._classes)
        if derived and (other := rebound(self.checkout, row.module)):
            raise Misfit(
                f"is built from the class at {other.place}, which differs from the {row.module} that {self.key} "
                "derives from, so more than that module would change"
            )
        if host := self._hosts.get(row.module):
            return self._host(row, host)
        if subclass := next((each for each in self._classes if each.parent == row.module), None):
            return self._subclass(row, subclass)
        for slot, part in self._parts(row):
            if not part.row_class.parent and (call := slot.replacing(part, RowInGraph(self.graph, row))):
                return call
        for block in self._stock:
            if call := block.replacing(row):
                return call
        if self.only_host:
            raise Misfit(f"is not {self.only_host}, the only block that {self.name} replaces")
        raise Misfit(f"is no block that {self.name} can replace")

    def following(self, source: int) -> Call:
        """Return a row of its own that reads the given row and keeps its channels and size."""
        for slot, part in self._parts():
            if call := slot.following(part, self.graph.outputs[source][0]):
                return call
        for block in self._stock:
            if call := block.following(source):
                return call
        raise Misfit(f"cannot have {self.name} next to it as a row of its own")

    def feeding(self, row: Row) -> list[Call] | None:
        """Return one row for each of a row's inputs, if this module is one that reads them all."""
        for slot, part in self._parts():
            if calls := slot.feeding(part, RowInGraph(self.graph, row)):
                return calls
        return None

    def setting(self, parameter: Parameter) -> Any:
        """Return the checked value that the user gave a parameter."""
        self.used.add(parameter.name)
        return parse_value(parameter.name, self.settings[parameter.name], self.options[parameter.name], parameter)

    def _parts(self, replaced: Row | None = None) -> Iterator[tuple[Slot, "_Part"]]:
        for each in self._classes:
            yield slot_named(each.slot), _Part(self, each, replaced)

    def _host(self, row: Row, variant: RowClass) -> Call:
        hosting = next(each for each in self.manifest.hosting if row.module in each.host_names)
        given = self.graph.arguments_by_name(row)
        if hosting.within.get(row.module) == "C3k" and not self._has_c3k(row, given):
            raise Misfit(f"has no C3k at scale {self.graph.model.scale or 'n'}, so it would hold no {self.key}")
        if row.module == "A2C2f" and given.get("a2") and not self.follows_output:
            raise Misfit(f"holds area attention and no bottleneck, so it would hold no {self.key}")
        options = self._host_options(hosting)
        if self.manifest.own_file and hosting.form != "attach":
            if LIKE_STOCK in self.record.body:
                options[LIKE_STOCK] = True
            elif not self.record.edited:
                cause = f"as {self.key} is injected, it would also change the inner channels of row {row.index}"
                raise Refusal(cause, "Run `yoloinject sync` first.")
        if not options:
            return Call(variant.name, list(row.arguments))
        if len(row.arguments) == 1 and "c3k" in given:  # parse_model overwrites the second at the larger scales
            return Call(variant.name, [*row.arguments, given["c3k"], options])
        return Call(variant.name, [*row.arguments, options])

    def _has_c3k(self, row: Row, given: Mapping[str, Any]) -> bool:
        if given.get("attn") is True:
            return False
        return bool(given.get("c3k")) or self.checkout.parser.has_scale_rule(row.module, self.graph.model.scale)

    def _host_options(self, hosting: Hosting) -> dict[str, Any]:
        parameters = self._free_parameters(hosting)
        options = {each.name: self.setting(each) for each in parameters if each.name in self.settings}
        if hosting.form == "attach" and "where" in self.settings:
            options["where"] = self.setting(Parameter("where", ast.Constant("output")))
        if hosting.form != "attach" and "then" in self.settings:
            options["then"] = attention_key(self.checkout, self.settings["then"])
            ensure_current(self.record, TAKES_THEN, "its units take no attention")
            self.used.add("then")
        return options

    def _free_parameters(self, hosting: Hosting) -> list[Parameter]:
        """Return the parameters of the hosted class that the manifest's `build` leaves open."""
        call = ast.parse(hosting.build.strip(), mode="eval").body
        assert isinstance(call, ast.Call)
        name, names = ast.unparse(call.func), self.checkout.names
        source = names.scan(self.record.path)
        if not source:
            return []
        lineage = names.lineage(source, self.record.prefix + name) or names.lineage(source, name)
        parameters = constructor(node for _, node in lineage) or []
        fixed = {keyword.arg for keyword in call.keywords}
        return [each for each in parameters[len(call.args) :] if each.name not in fixed]

    def _subclass(self, row: Row, subclass: RowClass) -> Call:
        """Fit a user's twin of the row's block. Pasted from an older release, it may order its parameters anew."""
        given = [each.name for each in self.graph.parameters(row.module)][1 : len(row.arguments)]
        ours = [each.name for each in self.graph.parameters(subclass.name)][1:]
        if lost := [name for name in given if name not in ours]:
            raise Misfit(f"sets `{lost[0]}`, a parameter that {subclass.name} lacks")
        if ours[: len(given)] == given and not self.settings:
            return Call(subclass.name, list(row.arguments))
        kept = kept_from(RowInGraph(self.graph, row), *(SYNONYMS.get(name, name) for name in given))
        options = _Part(self, subclass, row).options(kept)
        self._check_scale_rule(row, subclass, options)
        if self.checkout.parser.counts_arguments(row.module):
            options = self._counted_alike(row, subclass, options)
        return Call(subclass.name, [*row.arguments[:1], *options])

    def _check_scale_rule(self, row: Row, subclass: RowClass, options: list[Any]) -> None:
        """At the larger scales the parser sets some arguments by their position, over or after those of the row."""
        parser, scale = self.checkout.parser, self.graph.model.scale
        if not parser.has_scale_rule(row.module, scale):
            return
        if parser.appends_arguments(row.module):
            if len(options) != len(row.arguments[1:]):
                raise Misfit(f"gets more arguments from parse_model at scale {scale}, which these options would move")
        elif (first := self.graph.parameters(subclass.name)[1].name) in self.settings:
            raise Misfit(f"gets its `{first}` from parse_model at scale {scale}, whatever the row says")

    def _counted_alike(self, row: Row, subclass: RowClass, options: list[Any]) -> list[Any]:
        """The parser gives SPPF another activation if its row is short, so the new row must be short if the old was."""
        parameters = self.graph.parameters(subclass.name)[1:]
        if len(row.arguments[1:]) > FEW_OPTIONS:
            return options + [as_argument(each.value) for each in parameters[len(options) : FEW_OPTIONS + 1]]
        if len(options) <= FEW_OPTIONS:
            return options
        if NAMED_OPTIONS not in self.record.body:
            raise Refusal(
                f"as {self.key} is injected, these options would also change the activation of row {row.index}",
                "Run `yoloinject sync` first.",
            )
        return [{each.name: as_yaml(evaluated(option)) for each, option in zip(parameters, options, strict=False)}]


@dataclass(frozen=True)
class _Part:
    """One of a module's classes as the slots see it: their `Part`."""

    fitter: Fitter
    row_class: RowClass
    replaced: Row | None

    @property
    def name(self) -> str:
        return self.row_class.name

    @property
    def is_users(self) -> bool:
        return self.fitter.record.manifest is not None

    @property
    def group(self) -> str:
        return self.fitter.manifest.group

    def takes(self, parameter: str) -> bool:
        return any(SYNONYMS.get(each.name, each.name) == parameter for each in self._parameters)

    def options(self, kept: Mapping[str, Any] = NOTHING, fixed: Mapping[str, Any] = NOTHING) -> list[Any]:
        wanted, arguments = {**kept, **fixed}, {}
        for parameter in self._parameters:
            name = SYNONYMS.get(parameter.name, parameter.name)
            if parameter.name in self.fitter.settings:
                value = self.fitter.setting(parameter)
                if name in fixed and value != fixed[name]:
                    raise Misfit(f"needs {parameter.name}={fixed[name]}, since the rows after it depend on that")
                arguments[parameter.name] = as_argument(value)
            elif wanted.get(name, parameter.value) != parameter.value:
                option = self.fitter.options.get(parameter.name)
                if option and option.choices and wanted[name] not in option.choices:
                    raise Misfit(f"has {name}={wanted[name]}, which {self.name} cannot have")
                arguments[parameter.name] = self._as_written(wanted[name])
        if self.is_users:
            arguments = self._padding(arguments) | arguments
        return positions(self.name, self._parameters, arguments)

    def _padding(self, arguments: Mapping[str, Any]) -> dict[str, int]:
        """Conv works out its padding. A class with a fixed one needs another for another kernel, to keep the size."""
        parameters = {SYNONYMS.get(each.name, each.name): each for each in self._parameters}
        kernel, padding = parameters.get("k"), parameters.get("padding") or parameters.get("p")
        if not kernel or not padding or kernel.name not in arguments:
            return {}
        dilation = parameters.get("dilation") or parameters.get("d")
        step = arguments.get(dilation.name, dilation.value) if dilation else 1
        new, old, pad = arguments[kernel.name], kernel.value, padding.value
        if isinstance(new, int) and isinstance(old, int) and isinstance(pad, int) and isinstance(step, int):
            return {padding.name: pad + (new - old) // 2 * step}
        return {}

    @property
    def _parameters(self) -> list[Parameter]:
        return self.fitter.graph.parameters(self.name)[slot_named(self.row_class.slot).leading :]

    def _as_written(self, value: Any) -> Any:
        """A name in the old row, such as `nc`, is the parser's to evaluate in the new row too."""
        is_name = isinstance(value, str) and self.replaced and value in self.replaced.arguments
        return value if is_name else as_argument(value)
