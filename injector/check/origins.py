"""Whose class a name means. The user's own SE and the catalogue's load each other's weights, with other maths."""

from collections.abc import Iterator

from yoloinject.catalogue.names import look_up
from yoloinject.check.findings import Finding, at
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import CATALOGUE
from yoloinject.console import command_line
from yoloinject.model.graph import Graph
from yoloinject.model.header import Need
from yoloinject.model.lookup import Model


def origin_findings(graph: Graph) -> Iterator[Finding]:
    """Hold each class that the checkout has against the source that the yaml's header names."""
    checkout = graph.checkout
    for row in graph.rows:
        need = need_for(graph.model, row.module)
        if need and (other := _other_origin(checkout, row.module, need)):
            cause = f"the yaml was written for the class from {_spelt(need.source)}, but this one is from {other}"
            yield at(row, "source", cause, _replace(checkout, row.module, need))
        if (key := row.inner_key) and row.module in checkout.injected_classes and key not in checkout.records:
            inner = next((each for each in graph.model.needs if each.key == key), Need(key, "", CATALOGUE, ()))
            yield at(row, "name", f"its bottlenecks contain {key}, which is not injected", f"Run {add_command(inner)}")
    for need in graph.model.needs:
        record = checkout.records.get(need.key)
        if not need.classes and record and record.source != need.source:  # an option names it, and no row does
            cause = f"the yaml was written for {need.key} from {_spelt(need.source)}, not from {_spelt(record.source)}"
            yield at(None, "source", cause, f"Run `yoloinject remove {record.key}`, and then {add_command(need)}")


def need_for(model: Model, name: str) -> Need | None:
    return next((need for need in model.needs if name in need.classes), None)


def add_command(need: Need) -> str:
    """Spell the command that brings a module back under its key, which checkpoints hold."""
    words = [need.key] if need.source == CATALOGUE else [need.source, "--key", need.key]
    if need.prefix:
        words += ["--prefix", need.prefix]
    return f"`{command_line('yoloinject', 'add', *words)}`"


def is_wired_stock_class(name: str) -> bool:
    """Tell whether a catalogue entry only wires this class, which ultralytics itself defines."""
    found = look_up(name)
    return found is not None and any(row.stock and row.name == name for row in found.entry.manifest.classes)


def _other_origin(checkout: Checkout, name: str, need: Need) -> str | None:
    """Say where the checkout's class of this name is from, if that is not where the header says."""
    if name in checkout.injected_classes:
        source = checkout.injected_classes[name][0].source
        return None if source == need.source else _spelt(source)
    found = checkout.names.definition(checkout.tasks, name)
    if not found or (need.source == CATALOGUE and is_wired_stock_class(name)):
        return None
    file = found.source.path
    if file == checkout.injected_path(need.key) or file.name == need.source:  # it has been copied in by hand
        return None
    return found.place


def _replace(checkout: Checkout, name: str, need: Need) -> str:
    if name in checkout.injected_classes:
        first = f"Run `yoloinject remove {checkout.injected_classes[name][0].key}`"
    else:
        first = "Rename that class"
    return f"{first}, and then run {add_command(need)}. If this class is the one you mean, delete the `# needs:` line"


def _spelt(source: str) -> str:
    return "the catalogue" if source == CATALOGUE else f"your {source}"
