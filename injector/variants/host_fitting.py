"""How a block with a module inside, such as C3k2_CoT, replaces the stock block."""

import ast
from typing import Any

from yoloinject.catalogue.manifest import Hosting
from yoloinject.checkout.signatures import Parameter, constructor, meanings
from yoloinject.errors import Refusal
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.plan.host_variants import LIKE_STOCK, TAKES_THEN, hosted_class, kept_parameters
from yoloinject.slots._rows import Call, Misfit
from yoloinject.variants.carrying import default_of, is_same, namesakes, spelt
from yoloinject.variants.settings import Choices, attention_key, ensure_current, value_needed


class HostBlock:
    def __init__(self, graph: Graph, name: str, hosting: Hosting, choices: Choices) -> None:
        self.graph, self.name, self.hosting, self.choices = graph, name, hosting, choices
        self.record = graph.checkout.injected_classes[name][0]
        self.manifest = graph.checkout.manifest(self.record.key)

    def replacing(self, row: Row) -> Call:
        key, values = self.record.key, self.graph.received(row)
        if self.hosting.within.get(row.module) == "C3k" and (values.get("attn") is True or not values.get("c3k")):
            raise Misfit(f"has no C3k at scale {self.graph.model.scale or 'n'}, so {key} cannot go inside it")
        on_output = self.hosting.form == "attach" and self.choices.settings.get("where", "").lower() != "unit"
        if row.module == "A2C2f" and values.get("a2") and not on_output:
            raise Misfit(f"has area attention and no bottleneck, so {key} cannot go inside it")
        options = self._options()
        if self.manifest.own_file and self.hosting.form != "attach":
            if LIKE_STOCK in self.record.body:
                options[LIKE_STOCK] = True
            elif not self.record.edited:
                cause = f"the injected copy of {key} would also change the inner channels of row {row.index}"
                raise Refusal(cause, "Run `yoloinject sync` first.")
        arguments = list(row.arguments)
        if options and len(arguments) == 1 and "c3k" in values:  # the parser overwrites the second at larger scales
            arguments.append(self.graph.arguments_by_name(row)["c3k"])
        notes = self._not_replaced(row) if on_output else (*self._differences(values), *self._own_values(row))
        return Call(self.name, [*arguments, options] if options else arguments, notes)

    def _not_replaced(self, row: Row) -> tuple[str, ...]:
        """A user's class that takes input and output channels may have been meant as the whole block."""
        if not self.record.manifest or len(self._build.args) < 2:
            return ()
        name = self.record.prefix + hosted_class(self.hosting)
        return (f"{name} does not replace the {row.module}. It is added after the block's own layers, which all stay.",)

    def _options(self) -> dict[str, Any]:
        settings, options = self.choices.settings, {}
        for parameter in self._free_parameters():
            if parameter.name in settings:
                options[parameter.name] = self.choices.setting(parameter)
            elif parameter.default is None:
                raise value_needed(self.name, parameter)
        if self.hosting.form == "attach" and "where" in settings:
            options["where"] = self.choices.setting(Parameter("where", ast.Constant("output")))
        if self.hosting.form != "attach" and "then" in settings:
            options["then"] = attention_key(self.graph.checkout, settings["then"])
            ensure_current(self.record, TAKES_THEN, "cannot have attention in its bottlenecks")
            self.choices.used.add("then")
        return options

    def _parameters(self) -> list[Parameter]:
        """Return those of the class that goes inside."""
        name, names = hosted_class(self.hosting), self.graph.checkout.names
        source = names.scan(self.record.path)
        if not source:
            return []
        lineage = names.lineage(source, self.record.prefix + name) or names.lineage(source, name)
        return constructor(node for _, node in lineage) or []

    @property
    def _build(self) -> ast.Call:
        call = ast.parse(self.hosting.build.strip(), mode="eval").body
        assert isinstance(call, ast.Call)
        return call

    def _free_parameters(self) -> list[Parameter]:
        """Return the parameters that the manifest's `build` leaves open."""
        call = self._build
        fixed = {keyword.arg for keyword in call.keywords}
        return [each for each in self._parameters()[len(call.args) :] if each.name not in fixed]

    def _differences(self, values: dict[str, Any]) -> tuple[str, ...]:
        """The block keeps all its arguments. But those that it hands to its bottlenecks may not reach the new class."""
        if self.hosting.form == "attach":
            return ()
        parameters, lost = self._parameters(), {}
        replaces_whole = self.hosting.form == "unit"
        # Each bottleneck of the catalogue that has no such parameter always adds its input.
        always_adds = values.get("shortcut") is True and not self.record.manifest
        if replaces_whole and "shortcut" in values and "shortcut" not in self.hosting.build and not always_adds:
            lost["shortcut"] = values["shortcut"]
        gets_groups = replaces_whole and self.manifest.own_file and "g" in kept_parameters(parameters).values()
        groups = meanings(parameters).get("g")
        if values.get("g", 1) != 1 and not gets_groups and not (groups and groups.name in self.choices.settings):
            lost["g"] = values["g"]
        if replaces_whole and values.get("lk"):
            lost["lk"] = True
        name = self.record.prefix + hosted_class(self.hosting)
        return (f"The old bottlenecks have {spelt(lost)}. {name} does not get that.",) if lost else ()

    def _own_values(self, row: Row) -> tuple[str, ...]:
        """Name the defaults that a user's class keeps, where the stock bottleneck has another value."""
        if not self.manifest.own_file or self.hosting.form == "attach":
            return ()
        parameters, replaces_whole = self._free_parameters(), self.hosting.form == "unit"
        given = {*self.choices.settings, *(kept_parameters(parameters) if replaces_whole else ())}
        stock = {"g": 1, "k": (1, 3) if self.graph.is_a(row, {"C3"}) else 3}
        own = {
            each.name: default_of(each)
            for meaning, each in namesakes(parameters).items()
            if each.name not in given
            and (replaces_whole or meaning == "g")
            and not is_same(stock.get(meaning, ...), default_of(each))
        }
        name = self.record.prefix + hosted_class(self.hosting)
        return (
            (f"{name} keeps its own {spelt(own)}, unlike the old bottlenecks. --set can change that.",) if own else ()
        )
