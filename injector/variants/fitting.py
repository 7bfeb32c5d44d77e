"""Which class of a module goes into a row. `class_fitting`, `host_fitting` and `stock_fitting` give its arguments."""

from collections.abc import Mapping
from typing import Any

from yoloinject.checkout.meanings import meaning_of
from yoloinject.checkout.namesakes import rebound
from yoloinject.checkout.signatures import Parameter
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph, RowInGraph
from yoloinject.model.stock_blocks import UNCONDITIONAL
from yoloinject.slots import slot_named
from yoloinject.slots._rows import Call, Misfit, Output
from yoloinject.variants.class_fitting import InjectedClass
from yoloinject.variants.host_fitting import HostBlock
from yoloinject.variants.own_classes import chosen_manifest
from yoloinject.variants.settings import parse_value
from yoloinject.variants.stock_fitting import StockBlock


class Fitter:
    def __init__(self, graph: Graph, key: str, settings: Mapping[str, str], only: str | None = None) -> None:
        """`key` may also be a stock block's name. `only` names the class to use, where the user asked for one."""
        self.graph, self.checkout, self.key = graph, graph.checkout, key
        self.name, self._only = only or key, only
        self.manifest = chosen_manifest(self.checkout, key, only)
        self.options = self.manifest.all_options
        self.settings = {name: text for name, text in settings.items() if name in self.options}
        self.used: set[str] = set()  # the settings that have reached a row
        self._stock = [StockBlock(graph, each.name, self) for each in self.manifest.stock_blocks if not only]

        record = self.checkout.records.get(key) if self.manifest.has_code else None
        self.is_users = bool(record and record.manifest)
        prefix, classes = (record.prefix, list(record.classes)) if record else ("", [])
        declared = {prefix + each.name for each in self.manifest.classes}
        self._hosting = {
            prefix + self.manifest.variant_name(hosting, host): hosting
            for hosting in self.manifest.hosting
            for host in hosting.host_names
        }
        if only and not (self.is_users and only in declared):  # a user's class brings the blocks that hold it
            classes = [each for each in classes if each.name == only]
        self._hosts = {each.parent: each.name for each in classes if each.name in self._hosting.keys() - declared}
        self._classes = [each for each in classes if each.name in declared]
        if self._hosts:  # these change less than a whole new block, which is then used only on request
            self._classes = [each for each in self._classes if each.parent or slot_named(each.slot).kind != "block"]

    def unused(self) -> "Fitter":
        """Return the same module for a trial, which must not count as a use of these settings."""
        return Fitter(self.graph, self.key, self.settings, self._only)

    @property
    def only_host(self) -> str:
        """Return C2f if the user asked for C2f_EMA, and nothing if for no such class."""
        return next((host for host, name in self._hosts.items() if name == self.name), "")

    @property
    def main_class(self) -> str:
        return self.checkout.records[self.key].prefix + self.manifest.classes[0].name

    @property
    def parents(self) -> list[str]:
        """Return the stock blocks of which it has versions."""
        return [each.parent for each in self._classes if each.parent]

    @property
    def is_whole_block(self) -> bool:
        kinds = {part.slot.kind for part in self._parts()} | {block.kind for block in self._stock}
        return kinds == {"block"}

    @property
    def quadratic_key(self) -> str:
        """Return its key or that of the attention inside it, whichever costs the square of the map's area."""
        if self.manifest.quadratic:
            return self.key
        meaning = meaning_of(self.checkout, self.settings["then"]) if "then" in self.settings else None
        inner = meaning.key if meaning else ""
        return inner if inner in self.checkout.records and self.checkout.manifest(inner).quadratic else ""

    def needs_trial(self, call: Call) -> bool:
        """Tell whether a row is a stock block that may not work there. No `add` has verified those."""
        is_stock = any(block.name == call.module for block in self._stock)
        return is_stock and (call.module not in UNCONDITIONAL or bool(self.settings))

    @property
    def follows_output(self) -> bool:
        """Tell whether this module in a block computes what it would as a row after that block."""
        return "where" in self.options and self.settings.get("where", "output").lower() == "output"

    def replacing(self, row: Row) -> Call:
        if row.module in self.graph.model.document.config:
            raise Misfit("takes its module from a top-level key")
        if row.module in self.checkout.injected_classes:
            raise Misfit(f"already has {self.checkout.injected_classes[row.module][0].key}")
        if row.module in (*self._hosts, *self.parents) and (other := rebound(self.checkout, row.module)):
            raise Misfit(
                f"is built from the class at {other.place}. That differs from the {row.module} that {self.key} "
                "derives from, so more than that module would change"
            )
        if host := self._hosts.get(row.module):
            return HostBlock(self.graph, host, self._hosting[host], self).replacing(row)
        for part in self._nearest_first(row):
            if call := part.replacing():
                return call
        for block in self._stock:
            if call := block.replacing(row):
                return call
        if self.only_host:
            raise Misfit(f"is not {self.only_host}, the only block that {self.name} replaces")
        raise Misfit(f"is no block that {self.name} can replace")

    def following(self, source: int) -> Call:
        """Return a row of its own that reads the given row and keeps its channels and size."""
        for part in self._parts():
            if call := part.slot.following(part, self.graph.outputs[source][0]):
                return call
        for block in self._stock:
            if call := block.following(source):
                return call
        raise Misfit(f"cannot have {self.name} next to it as a row of its own")

    def on_the_image(self) -> Call | None:
        """Return a row that turns the image into another image, if this module is one that does so."""
        parts = [part for part, each in zip(self._parts(), self._classes, strict=True) if each.on_image]
        return parts[0].slot.following(parts[0], Output(None, 1)) if parts else None

    def feeding(self, row: Row) -> list[Call] | None:
        """Return one row for each of a row's inputs, if this module is one that reads them all."""
        for part in self._parts():
            if calls := part.slot.feeding(part, RowInGraph(self.graph, row)):
                return calls
        return None

    def setting(self, parameter: Parameter) -> Any:
        """Return the checked value that the user gave a parameter."""
        self.used.add(parameter.name)
        return parse_value(parameter.name, self.settings[parameter.name], self.options[parameter.name], parameter)

    def _parts(self, replaced: Row | None = None) -> list[InjectedClass]:
        return [InjectedClass(self.graph, each, self, replaced) for each in self._classes]

    def _nearest_first(self, row: Row) -> list[InjectedClass]:
        """For a C3k2, a version of C3k2 comes first, then one of C2f, then any other block."""
        lineage, kind = self.checkout.lineage(row.module), self.graph.kind(row)
        parts = [part for part in self._parts(row) if self.is_users or part.parent in ("", row.module)]

        def distance(part: InjectedClass) -> tuple[int, bool]:
            return lineage.index(part.parent) if part.parent in lineage else len(lineage), part.slot.kind != kind

        return sorted(parts, key=distance)
