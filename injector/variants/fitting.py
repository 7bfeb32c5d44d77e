"""How one injected module fits one row: under which class, and with which arguments."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.checkout.signatures import SYNONYMS, Parameter, constructor, signature
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.slots import twin_of
from yoloinject.variants.settings import attention_key, parse_value, positions


class Misfit(Exception):
    """The module cannot go there. The message completes a sentence about the row."""


@dataclass(frozen=True)
class Layer:
    module: str
    arguments: list[Any]


class Fitter:
    def __init__(self, graph: Graph, key: str, settings: Mapping[str, str], only: str | None = None) -> None:
        """`only` names the one class to use, where the user asked for a class and not for a key."""
        self.graph, self.checkout, self.key = graph, graph.checkout, key
        self.record, self.manifest = self.checkout.records[key], self.checkout.manifest(key)
        self.options = self.manifest.all_options
        self.settings = {name: text for name, text in settings.items() if name in self.options}
        self.used: set[str] = set()  # the settings that have reached a row
        declared = {self.record.prefix + row.name for row in self.manifest.classes}
        classes = [row for row in self.record.classes if only in (None, row.name)]
        self._variants = {row.parent: row for row in classes if row.name not in declared}
        # A whole block stands in for a host only on request: the host's variant changes less.
        stand_ins = [row for row in classes if self._variants and row.slot == "block" and not row.parent]
        self._classes = [row for row in classes if row.name in declared and row not in stand_ins]

    @property
    def follows_output(self) -> bool:
        """Tell whether this module in a host computes what it would as a row after that host."""
        return "where" in self.options and self.settings.get("where", "output").lower() == "output"

    def own_class(self, *slots: str) -> RowClass | None:
        return next((row for row in self._classes if row.slot in slots), None)

    def replacement(self, row: Row) -> Layer:
        graph, kind = self.graph, self.graph.kind(row)
        if row.module in graph.model.config:
            raise Misfit("takes its module from a top-level key")
        if row.module in self.checkout.injected_classes:
            raise Misfit(f"already holds {self.checkout.injected_classes[row.module][0].key}")
        if variant := self._variants.get(row.module):
            return self._host(row, variant)
        if twin := next((own for own in self._classes if own.parent == row.module), None):
            return self._subclass(twin, row)
        like_sppf = kind == "other" and graph.factor(row) == 1
        for own in self._classes if self.checkout.parser.scales_width(row.module) else ():
            if (own.slot, kind) == ("unit", "unit") or ((own.slot, kind) == ("block", "block") and not own.parent):
                return self._twin(own, self._carried(row, "shortcut"), row)
            if own.slot in ("conv", "down") and kind == "conv":
                return self._convolution(own, row)
            # A user's own block may stand in for SPPF or C2PSA. Such rows are only ever chosen by name or number.
            if self.record.manifest and twin_of(own) and not own.parent and own.slot != "down" and like_sppf:
                return self._twin(own, {**self._carried(row, "k"), "s": 1}, row)
        if (up := self.own_class("up")) and row.module == "nn.Upsample":
            return self._upsampler(up, row)
        if (concat := self.own_class("concat")) and row.module == "Concat" and row.arguments in ([], [1]):
            return Layer(concat.name, [])
        raise Misfit(f"is no block that {self.key} can replace")

    def layer_on(self, source: int) -> Layer:
        """Return a row of its own that reads the given row and keeps its width and size."""
        own = self.own_class("layer", "unit", "conv", "block")
        if not own:
            raise Misfit(f"cannot have {self.key} next to it as a row of its own")
        width = self.graph.written_width(source)
        if own.slot == "layer":
            parameters = self._signature(own.name)[1:]
            options = positions(own.name, parameters, self._values(parameters))
            return Layer(own.name, [width, *options] if options else [])
        if width is None:
            raise Misfit(f"has a width there that no row can state, and {own.name} needs one")
        parameters = self.graph.parameters(own.name)[1:]
        return Layer(own.name, [width, *positions(own.name, parameters, self._values(parameters, {"s": 1}))])

    def level_layers(self, own: RowClass, head: Row) -> list[Layer]:
        """Return one fusing row for each of the head's inputs, finest first."""
        strides = [self.graph.stride(source) or 0 for source in head.inputs]
        if self.graph.kind(head) != "head" or strides != [strides[0] * step for step in (1, 2, 4)]:
            raise Misfit(f"is not a head with three inputs of doubling stride, which {self.key} needs")
        parameters = self._signature(own.name)[2:]
        return [
            Layer(own.name, [level, *positions(own.name, parameters, self._values(parameters))]) for level in (2, 1, 0)
        ]

    def _host(self, row: Row, variant: RowClass) -> Layer:
        hosting = next(each for each in self.manifest.hosting if row.module in each.host_names)
        given = self.graph.arguments_by_name(row)
        if hosting.within.get(row.module) == "C3k" and (given.get("attn") is True or not self._has_c3k(row, given)):
            raise Misfit(f"has no C3k at scale {self.graph.model.scale or 'n'}, so it would hold no {self.key}")
        if row.module == "A2C2f" and given.get("a2") and not self.follows_output:
            raise Misfit(f"holds area attention and no bottleneck, so it would hold no {self.key}")
        options = self._values(self._free_parameters(hosting))
        for name in self.settings.keys() & ({"where"} if hosting.form == "attach" else {"then"}):
            text = self.settings[name]
            options[name] = (
                attention_key(self.checkout, text)
                if name == "then"
                else parse_value(name, text, self.options[name], None)
            )
            self.used.add(name)
        arguments = list(row.arguments)
        if options and len(arguments) == 1 and "c3k" in given:
            arguments.append(given["c3k"])  # parse_model overwrites this position at the larger scales
        return Layer(variant.name, [*arguments, options] if options else arguments)

    def _has_c3k(self, row: Row, given: Mapping[str, Any]) -> bool:
        return bool(given.get("c3k")) or self.checkout.parser.has_scale_rule(row.module, self.graph.model.scale)

    def _free_parameters(self, hosting: Hosting) -> list[Parameter]:
        """Return the parameters of the hosted class that the manifest's `build` leaves open."""
        call = ast.parse(hosting.build.strip(), mode="eval").body
        assert isinstance(call, ast.Call)
        name, names = ast.unparse(call.func), self.checkout.names
        source = names.scan(self.record.path)
        lineage = (names.lineage(source, self.record.prefix + name) or names.lineage(source, name)) if source else []
        fixed = {keyword.arg for keyword in call.keywords}
        parameters = constructor(node for _, node in lineage) or []
        return [each for each in parameters[len(call.args) :] if each.name not in fixed]

    def _convolution(self, own: RowClass, row: Row) -> Layer:
        factor, given = self.graph.factor(row), self.graph.arguments_by_name(row)
        takes = {SYNONYMS.get(each.name, each.name) for each in self.graph.parameters(own.name)}
        if factor != (2 if own.slot == "down" else 1) and (own.slot == "down" or "s" not in takes or not factor):
            raise Misfit(f"has stride {factor}, which {own.name} does not")
        kernel = given.get("k", 3)
        if not isinstance(kernel, int) or kernel % 2 == 0 or given.get("p") not in (None, kernel // 2):
            raise Misfit(f"has a kernel or a padding that {own.name} cannot match")
        carried = {"k": kernel, **self._carried(row, "g", "act")}
        return self._twin(own, carried if own.slot == "down" else {**carried, "s": factor}, row)

    def _upsampler(self, own: RowClass, row: Row) -> Layer:
        factor, parameters = self.graph.factor(row), self._signature(own.name)[1:]
        scale = round(1 / factor) if factor else None
        if not scale or (scale != 2 and not any(SYNONYMS.get(each.name, each.name) == "scale" for each in parameters)):
            raise Misfit(f"enlarges by a factor that {own.name} cannot")
        values = self._values(parameters, {"scale": scale})
        if values.get("scale", scale) != scale:
            raise Misfit(f"enlarges {scale} times, and the rows after it depend on that")
        return Layer(own.name, positions(own.name, parameters, values))

    def _twin(self, own: RowClass, carried: Mapping[str, Any], row: Row) -> Layer:
        """Keep the row's width, and those of its other arguments that the new class has under the same name."""
        parameters = self.graph.parameters(own.name)[1:]
        return Layer(own.name, [row.arguments[0], *positions(own.name, parameters, self._values(parameters, carried))])

    def _subclass(self, own: RowClass, row: Row) -> Layer:
        """Fit a user's twin of the row's block. Pasted from an older release, it may order its parameters anew."""
        theirs, ours = ([each.name for each in self.graph.parameters(name)] for name in (row.module, own.name))
        given = theirs[: len(row.arguments)]
        if lost := [name for name in given[1:] if name not in ours]:
            raise Misfit(f"sets `{lost[0]}`, a parameter that {own.name} lacks")
        if ours[1 : len(given)] == given[1:] and not self.settings:
            return Layer(own.name, list(row.arguments))
        return self._twin(own, self._carried(row, *given), row)

    def _carried(self, row: Row, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.graph.arguments_by_name(row).items() if name in names}

    def _values(self, parameters: list[Parameter], carried: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Return the values that these parameters need: the user's settings, then what the old row had."""
        values = {}
        for parameter in parameters:
            name = parameter.name
            old = (carried or {}).get(name, (carried or {}).get(SYNONYMS.get(name, name), parameter.value))
            if name in self.settings:
                values[name] = parse_value(name, self.settings[name], self.options[name], parameter)
                self.used.add(name)
            elif old != parameter.value:
                values[name] = old
        return values

    def _signature(self, name: str) -> list[Parameter]:
        return [each for each in signature(self.checkout, name) or [] if each.positional]
