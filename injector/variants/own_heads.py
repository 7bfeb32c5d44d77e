"""Put a user's own head in a model, and try it there."""

import ast
from collections.abc import Mapping
from dataclasses import replace

from yoloinject.catalogue.manifest import Option, RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.head_support import STOCK_DEFAULTS, TRIAL_VALUE, has_method, head_call
from yoloinject.checkout.records import Record
from yoloinject.checkout.signatures import Parameter
from yoloinject.errors import Refusal
from yoloinject.model.anatomy import anatomy_of, levels_text
from yoloinject.model.head_faults import cause_of, cure_for, doubts
from yoloinject.model.heads import HEADS, head_by_name
from yoloinject.probes.messages.own_head import OWN_HEAD, HeadFacts, HeadFault, HeadRequest
from yoloinject.slots import slot_named
from yoloinject.user_modules.words import OwnOptions
from yoloinject.variants.revision import Revision
from yoloinject.variants.settings import parse_value

USUAL_LEVELS = [3, 4, 5]


def own_heads(record: Record, chosen: str | None = None) -> list[RowClass]:
    """Return a user's heads, or the chosen one, under the names from which YOLO() can read their tasks."""
    heads = [row for row in record.classes if row.reads and slot_named(row.slot).kind == "head"]
    named = []
    for row, following in zip(heads, [*heads[1:], None], strict=False):
        if not following or head_by_name(row.name) == HEADS[row.parent]:
            named.append(row)
        elif chosen == row.name:
            chosen = following.name  # the reader puts the same head next, under such a name
    return [row for row in named if chosen in (None, row.name)]


def first_use(checkout: Checkout, record: Record) -> list[str]:
    """Return the options with which `yaml` uses a user's first head as its trial run did."""
    first, *others = own_heads(record)
    words = ["--head", first.name if any(each.parent == first.parent for each in others) else record.key]
    if _levels(first) != USUAL_LEVELS:
        words += ["--levels", levels_text(_levels(first))]
    for option in own_options(checkout, record, first.name):
        if option.default is None:
            words += ["--set", f"{option.name}={TRIAL_VALUE}"]
    return words


def _levels(head: RowClass) -> list[int]:
    return [stride.bit_length() - 1 for stride in head.reads.strides] if head.reads else USUAL_LEVELS


def own_options(checkout: Checkout, record: Record, name: str) -> list[Parameter]:
    lineage = checkout.names.lineage(checkout.names.open(record.path), name)
    options = head_call([node for source, node in lineage if source.path == record.path]).options
    defaults = OwnOptions(settings=checkout.manifest(record.key).settings).values  # from `add --set`
    code = {name: ast.parse(repr(value), mode="eval").body for name, value in defaults.items()}
    return [replace(each, default=code.get(each.name, each.default)) for each in options]


def option_values(checkout: Checkout, record: Record, name: str, settings: Mapping[str, str]) -> dict[str, object]:
    """Return the checked values of `--set`. The row gives them by name, so that none can land in another's place."""
    parameters = {each.name: each for each in own_options(checkout, record, name)}
    if unknown := settings.keys() - parameters.keys():
        raise Refusal(f"{name} has no option {min(unknown)!r}", f"It has {', '.join(parameters) or 'none'}.")
    if missing := [each for each in parameters if parameters[each].default is None and each not in settings]:
        raise Refusal(f"{name} has no default for `{missing[0]}`", f"Give it a value with --set {missing[0]}=VALUE.")
    stated = checkout.manifest(record.key).options
    return {
        each: parse_value(each, text, stated.get(each, Option("")), parameters[each]) for each, text in settings.items()
    }


def try_own_head(revision: Revision, head: RowClass) -> None:
    """Refuse a model that does not train and predict with this head, or that loses a feature of the base's head."""
    if not revision.trials.verify:
        return
    revision.commit()
    graph = revision.graph
    [[tried]] = graph.ask(OWN_HEAD, HeadRequest(cases=[{"own_class": "", "configs": [graph.model.config]}]))
    if fault := tried["fault"]:
        raise Refusal(f"in {graph.model.name}, {cause_of(head.name, fault)}", _cure(revision, head, fault))
    assert tried["facts"]
    _compare_with_the_base(revision, head.name, tried["facts"])
    revision.warnings += doubts(head.name, tried["facts"])


def _cure(revision: Revision, head: RowClass, fault: HeadFault) -> str:
    """The head worked when it was added, so a difference between the two models is the likely cause."""
    levels = _levels(head)
    if fault["step"] in ("build", "strides") and levels != anatomy_of(revision.graph).levels:
        return f"It is made for {levels_text(levels)}. Use --levels {levels_text(levels)}, or a base with those levels."
    if fault["step"] == "build":
        return "Check the values of --set. If it needs certain channels, start from another base, or correct the class."
    return cure_for(fault)


def _compare_with_the_base(revision: Revision, name: str, facts: HeadFacts) -> None:
    graph = revision.graph
    config = graph.model.config if has_method(graph.checkout, "Detect", "forward_head") else {}
    reg_max, end2end = (config.get(key, usual) for key, usual in STOCK_DEFAULTS.items())
    if end2end and not facts["one_to_one"]:
        raise Refusal(
            f"{graph.model.name} predicts without NMS, by a one-to-one branch, and {name} has no such branch",
            "Start from a model that has none, such as yolo11n. Or give the head the parameters `reg_max` and "
            "`end2end`, and pass them on to Detect.",
        )
    if facts["one_to_one"] and not end2end:
        revision.notes.append(f"{name} has a one-to-one branch, and the base's head has none. The loss trains both.")
    if facts["reg_max"] != reg_max:
        revision.notes.append(f"{name} has reg_max={facts['reg_max']}, and the base's head has {reg_max}.")
