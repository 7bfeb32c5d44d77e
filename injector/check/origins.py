"""Whose class a name means. The user's own SE and the catalogue's load each other's weights, with other maths."""

from collections.abc import Iterator

from yoloinject.catalogue.names import look_up
from yoloinject.check.findings import Finding, at
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import CATALOGUE, Record
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.header import Need
from yoloinject.model.lookup import Model
from yoloinject.model.needs import needs_in_use
from yoloinject.plan.injected import code_digest


def origin_findings(graph: Graph) -> Iterator[Finding]:
    """Hold each class that the checkout has against the source that the yaml's header names."""
    checkout = graph.checkout
    for row in graph.rows:
        need = need_for(graph.model, row.module)
        if need and (other := _other_origin(checkout, row.module, need)):
            cause = f"the yaml was written for the class from {_spelt(need.source)}, but this one is from {other}"
            yield at(row, "source", cause, _replace(graph, row.module, need))
        if (key := row.inner_key) and row.module in checkout.injected_classes and key not in checkout.records:
            inner = next((each for each in graph.model.needs if each.key == key), Need(key, "", CATALOGUE, ()))
            cause = f"its bottlenecks contain {key}, which is not injected"
            yield at(row, "name", cause, f"Run `{supplying_command(graph, inner)}`")
    for need in graph.model.needs:
        record = checkout.records.get(need.key)
        if not need.classes and record and record.source != need.source:  # no row names it
            cause = f"the yaml was written for {need.key} from {_spelt(need.source)}, not from {_spelt(record.source)}"
            cure = f"Run `yoloinject remove {record.key}`, and then `{supplying_command(graph, need)}`"
            yield at(None, "source", cause, cure)
    for need in needs_in_use(graph.model):
        record = checkout.records.get(need.key)
        if record and record.source == need.source and _has_other_code(record, need):
            cause = f"the code of {_spelt(need.source)} has changed since this yaml was written"
            cure = "If its parameters have changed, write the yaml again: a row gives its values by position"
            yield at(None, "source", cause, cure, warning=True)


def _has_other_code(record: Record, need: Need) -> bool:
    try:
        return bool(need.code) and need.code != code_digest(record)
    except Refusal:  # the file is not valid Python, which another finding says
        return False


def need_for(model: Model, name: str) -> Need | None:
    return next((need for need in model.needs if name in need.classes), None)


def supplying_command(graph: Graph, need: Need) -> str:
    """A user's file is added together with the yaml, whose header says which class and which kind it was."""
    if need.source == CATALOGUE:
        return need.add_command()
    lacking = [each for each in needs_in_use(graph.model) if each.key not in graph.checkout.records]
    files = dict.fromkeys(each.source for each in (need, *lacking) if each.source != CATALOGUE)
    return command_line("yoloinject", "add", shown(graph.model.document.path), *files)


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


def _replace(graph: Graph, name: str, need: Need) -> str:
    checkout, command = graph.checkout, supplying_command(graph, need)
    if name in checkout.injected_classes:
        first = f"Run `yoloinject remove {checkout.injected_classes[name][0].key}`"
    else:
        first = "Rename that class"
    return f"{first}, and then run `{command}`. If you mean this class, delete the `# needs:` line"


def _spelt(source: str) -> str:
    return "the catalogue" if source == CATALOGUE else f"your {source}"
