"""How a block with a module inside, such as C3k2_CoT, replaces the stock block."""

import ast
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from yoloinject.catalogue.manifest import HOSTS, Hosting, RowClass
from yoloinject.checkout.signatures import SPELLINGS, Parameter, constructor, meanings, same_size_padding
from yoloinject.errors import Refusal
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.plan.host_variants import LIKE_STOCK, TAKES_THEN, hosted_class, kept_parameters
from yoloinject.slots._own_values import pinned_names
from yoloinject.slots._rows import Call, Misfit
from yoloinject.variants.carrying import PLAIN, default_of, is_same, namesakes, spelt
from yoloinject.variants.settings import Choices, as_yaml, attention_key, ensure_current, value_needed
from yoloinject.variants.unread import unread, unread_note

TAKES_OVERRIDES = "_partial("  # in an injected file where a row's options go over the values of `build`


class HostBlock:
    def __init__(self, graph: Graph, name: str, hosting: Hosting, choices: Choices) -> None:
        self.graph, self.name, self.hosting, self.choices = graph, name, hosting, choices
        self.record = graph.checkout.injected_classes[name][0]
        self.manifest = graph.checkout.manifest(self.record.key)
        self._inner_name = self.record.prefix + hosted_class(hosting)
        self._is_inferred = self.manifest.own_file and hosting.form != "attach"  # `add` has guessed its `build`

    def replacing(self, row: Row) -> Call:
        key, values = self.record.key, self.graph.received(row)
        if self.hosting.within.get(row.module) == "C3k" and (values.get("attn") is True or not values.get("c3k")):
            raise Misfit(f"has no C3k at scale {self.graph.model.scale or 'n'}, so {key} cannot go inside it")
        on_output = self.hosting.form == "attach" and self.choices.settings.get("where", "").lower() != "unit"
        if row.module == "A2C2f" and values.get("a2") and not on_output:
            raise Misfit(f"has area attention and no bottleneck, so {key} cannot go inside it")
        options = self._options()
        if self._is_inferred:
            if TAKES_OVERRIDES in self.record.body or not self.record.edited:
                options = self._own_options(options) | options
            if options.keys() & self._keywords:
                ensure_current(self.record, TAKES_OVERRIDES, f"cannot take {min(options.keys() & self._keywords)}")
            if LIKE_STOCK in self.record.body:
                options[LIKE_STOCK] = True
            elif not self.record.edited:
                cause = f"the injected copy of {key} would also change the inner channels of row {row.index}"
                raise Refusal(cause, "Run `yoloinject sync` first.")
        arguments = list(row.arguments)
        if options and len(arguments) == 1 and "c3k" in values:  # the parser overwrites the second at larger scales
            arguments.append(self.graph.arguments_by_name(row)["c3k"])
        notes = self._not_replaced(row) if on_output else self._differences(values)
        notes += (*self._own_values(row, options), *self._other_bottlenecks(row), *self._may_be_attention())
        return Call(self.name, [*arguments, options] if options else arguments, notes)

    def _not_replaced(self, row: Row) -> tuple[str, ...]:
        """A user's class that takes input and output channels may have been meant as the whole block."""
        if not self.record.manifest or len(self._build.args) < 2:
            return ()
        name = self._inner_name
        return (f"{name} does not replace the {row.module}. It is added after the block's own layers, which all stay.",)

    def _options(self) -> dict[str, Any]:
        settings, options = self.choices.settings, {}
        for parameter in self._free_parameters():
            if parameter.name in settings:
                options[parameter.name] = self.choices.setting(parameter)
            elif parameter.default is None and parameter.name not in self._keywords:
                raise value_needed(self.name, parameter)
        if self.hosting.form == "attach" and "where" in settings:
            options["where"] = self.choices.setting(Parameter("where", ast.Constant("output")))
        if self.hosting.form != "attach" and "then" in settings:
            options["then"] = attention_key(self.graph.checkout, settings["then"])
            ensure_current(self.record, TAKES_THEN, "cannot have attention in its bottlenecks")
            self.choices.used.add("then")
        return options

    def _own_options(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values that a user's class must have in place of those that the block would give it."""
        parameters = self._parameters
        usual = meanings(parameters)
        pinned = pinned_names(parameters, self.manifest.settings, self._row_class.tried_with)
        own = {each.name: each.value for each in parameters if each.name in pinned & self._given_by_the_block}
        if kernel := usual.get("k"):
            # Conv's signature has k=1. A class with another default exists for that kernel.
            is_own = kernel.default and not is_same(1, kernel.value) and not is_same(3, kernel.value)
            if is_own and kernel.name in self._keywords - self._unread:
                own[kernel.name] = kernel.value
            given = {**own, **chosen}
            values = {
                name: given[each.name] for name, each in usual.items() if name in ("k", "d") and each.name in given
            }
            if values and "p" in usual and usual["p"].name not in pinned:
                padding = same_size_padding(usual, {"k": 3, **values} if kernel.name in self._keywords else values)
                if padding is not None:
                    own[usual["p"].name] = padding
                elif usual["p"].name in self._keywords and usual["p"].default:
                    own[usual["p"].name] = usual["p"].value
        if "s" in usual:  # a bottleneck keeps the map's size
            own.pop(usual["s"].name, None)
        return {name: as_yaml(value) for name, value in own.items()}

    @property
    def _row_class(self) -> RowClass:
        return next(each for each in self.manifest.classes if each.name == hosted_class(self.hosting))

    @cached_property
    def _lineage(self) -> list[ast.ClassDef]:
        """Return the class that goes inside, and its parents."""
        name, names = hosted_class(self.hosting), self.graph.checkout.names
        source = names.scan(self.record.path)
        if not source:
            return []
        lineage = names.lineage(source, self.record.prefix + name) or names.lineage(source, name)
        return [node for _, node in lineage]

    @cached_property
    def _parameters(self) -> list[Parameter]:
        return constructor(self._lineage) or []

    @cached_property
    def _unread(self) -> set[str]:
        return unread(self._lineage) if self.record.manifest else set()

    @property
    def _build(self) -> ast.Call:
        call = ast.parse(self.hosting.build.strip(), mode="eval").body
        assert isinstance(call, ast.Call)
        return call

    @property
    def _keywords(self) -> set[str]:
        return {keyword.arg for keyword in self._build.keywords if keyword.arg}

    @property
    def _given_by_the_block(self) -> set[str]:
        return {*self._keywords, *(kept_parameters(self._parameters) if self.hosting.form == "unit" else ())}

    def _free_parameters(self) -> list[Parameter]:
        """Return the parameters that a row can set. A `build` that someone wrote fixes the values that it has."""
        fixed = set() if self._is_inferred else self._keywords
        return [each for each in self._parameters[len(self._build.args) :] if each.name not in fixed]

    def _differences(self, values: dict[str, Any]) -> tuple[str, ...]:
        """The block keeps all its arguments. But those that it hands to its bottlenecks may not reach the new class."""
        if self.hosting.form == "attach":
            return ()
        parameters, lost = [each for each in self._parameters if each.name not in self._unread], {}
        replaces_whole = self.hosting.form == "unit"
        # Each bottleneck of the catalogue that has no such parameter always adds its input.
        always_adds = values.get("shortcut") is True and not self.record.manifest
        gets_shortcut = "shortcut" in self.hosting.build and self._unread.isdisjoint(SPELLINGS["shortcut"])
        if replaces_whole and "shortcut" in values and not gets_shortcut and not always_adds:
            lost["shortcut"] = values["shortcut"]
        gets_groups = replaces_whole and self.manifest.own_file and "g" in kept_parameters(parameters).values()
        groups = meanings(parameters).get("g")
        if values.get("g", 1) != 1 and not gets_groups and not (groups and groups.name in self.choices.settings):
            lost["g"] = values["g"]
        if values.get("lk"):
            lost["lk"] = True
        name = self._inner_name
        return (f"The old bottlenecks have {spelt(lost)}. {name} does not get that.",) if lost else ()

    def _own_values(self, row: Row, options: Mapping[str, Any]) -> tuple[str, ...]:
        """Say where a user's class has other values than the stock bottleneck, or than its own defaults."""
        if not self._is_inferred:
            return ()
        parameters, name = self._parameters, self._inner_name
        compared, usual = namesakes(parameters), meanings(parameters)
        stock: dict[str, object] = {"g": 1, "d": 1, "k": 3}
        if self.hosting.form == "tail":
            compared = {meaning: each for meaning, each in (compared | usual).items() if meaning in stock}
        elif self.graph.is_a(row, {"C3"}):
            stock["k"] = (1, 3)
        given = {*self.choices.settings, *(self._given_by_the_block - options.keys())}
        own = {
            each.name: default_of(each)
            for meaning, each in compared.items()
            if each.name not in given | self._unread and not is_same(stock.get(meaning, ...), default_of(each))
        }
        notes = [f"{name} keeps its own {spelt(own)}, unlike the old bottlenecks."] if own else []
        kernel = usual.get("k")
        gets_kernel = kernel and kernel.name in self._keywords - options.keys() - self._unread
        if kernel and gets_kernel and kernel.default and not is_same(3, kernel.value):
            notes.append(f"{name} gets {kernel.name}=3 from the old bottlenecks.")
        meant = [each.name for meaning, each in compared.items() if meaning not in PLAIN]
        idle = [each for each in dict.fromkeys((*meant, *self.choices.settings)) if each in self._unread]
        return (*(f"{note} --set can change that." for note in notes), *unread_note(name, idle))

    def _other_bottlenecks(self, row: Row) -> tuple[str, ...]:
        """A convolution goes into a Bottleneck, which some blocks do not have."""
        inner = HOSTS[self.graph.checkout.injected_classes[self.name][1].parent][0]
        if self.hosting.form != "tail" or inner not in ("CIB", "RepConv"):
            return ()
        name = self._inner_name
        return (
            f"A {inner} has no second convolution to replace. So each {inner} of the {row.module} becomes a "
            f"Bottleneck: a 3x3 Conv, and then {name}.",
        )

    def _may_be_attention(self) -> tuple[str, ...]:
        """Its stride parameter made it pass for a convolution. Checkpoints hold that form, so it stays."""
        if not self._is_inferred or self.hosting.form != "tail" or self._row_class.strides != (1,):
            return ()
        name = self._inner_name
        return (
            f"{name} replaces the second convolution of each bottleneck. "
            "If it is attention, which should replace nothing, use --insert in place of --replace.",
        )
