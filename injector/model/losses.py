"""The losses that a yaml chooses, and which models can have them."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any

from yoloinject.catalogue.losses import LOSSES, TERMS, loss_names
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import CATALOGUE
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.document import Document
from yoloinject.model.graph import Graph
from yoloinject.model.spelling import flow
from yoloinject.modules.loss.options import KEY, OWN, LossError, OwnChoice, read_own_choice
from yoloinject.slots._own_loss import loss_functions

CALLS_OWN = "class InjectedOwnLoss"  # what the injected losses hold, unless they are too old for a user's function


def loss_line(document: Document) -> str | None:
    """Spell the key that chooses a model's losses, if it has one."""
    return f"{KEY}: {flow(document.config[KEY])}" if KEY in document.config else None


def own_choices(config: Mapping[str, Any]) -> dict[str, OwnChoice]:
    """Return the user's own functions that a model chooses, by term. `check` reports a key that cannot be read."""
    value, choices = config.get(KEY), {}
    for term in TERMS:
        written = value.get(term) if isinstance(value, dict) else None
        if isinstance(written, dict) and OWN in written:
            with contextlib.suppress(LossError):
                choices[str(term)] = read_own_choice(written)
    return choices


def lacking_loss(checkout: Checkout, config: Mapping[str, Any]) -> Refusal | None:
    """Say which of the losses that a model chooses is not in this checkout, if any."""
    package, trace = shown(checkout.package), checkout.traces.get(LOSSES)
    for term, choice in own_choices(config).items():
        record = checkout.records.get(choice.key)
        if not record or loss_functions(record.manifest).get(choice.function) != term:
            return Refusal(
                f"the model's `{term}` loss is the function {choice.function} of {choice.key}, and {package} has no "
                f"such `{term}` loss",
                f"Add the file that defines it: `yoloinject add FILE.py --key {choice.key}`.",
            )
    if KEY in config and (not trace or trace.source != CATALOGUE):
        return Refusal(f"the losses are not injected in {package}", f"Run `yoloinject add {_a_name(config)}` first.")
    losses = checkout.records.get(LOSSES)
    if own_choices(config) and losses and CALLS_OWN not in losses.body:
        cure = "Run `yoloinject sync` first."
        if losses.edited:  # which `sync` leaves alone
            cure = f"Save your edits of {losses.path.name}. Run `yoloinject remove loss --force`, then `sync`."
        return Refusal(f"the losses in {package} are too old to call a function of your own", cure)
    return None


def _a_name(config: Mapping[str, Any]) -> str:
    """Any loss's name adds them all. Prefer the one that the user knows."""
    written = config[KEY].values() if isinstance(config[KEY], dict) else ()
    names = (each.get("name") if isinstance(each, dict) else each for each in written)
    return next((name for name in names if name in loss_names()), LOSSES)


def unsuitable_head(graph: Graph, terms: Collection[str]) -> Refusal | None:
    """Say why a model cannot have a `box` or a `cls` loss, if it cannot. An unknown head is judged when it is built."""
    row = graph.rows[-1]
    head = graph.head(row)
    if not head:
        return None
    if head.family == "rtdetr":
        cause = "RT-DETR computes its loss in another way, so these losses do not work there"
        return Refusal(cause, "Use a model with a YOLO head.")
    if head.task not in ("detect", "segment", "pose", "obb"):
        cause = f"{graph.model.name} is a {head.task} model, which has no boxes and no scores for anchors"
        return Refusal(cause, "These losses are for detect, segment, pose and OBB models.")
    if head.task == "obb" and "box" in terms:
        cause = f"{graph.model.name} has rotated boxes, and these box losses are for upright ones"
        return Refusal(cause, "A class loss, such as slide, works there.")
    return None
