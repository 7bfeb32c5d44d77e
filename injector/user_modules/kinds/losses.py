"""Functions that compute a box loss or a class loss. modules/loss/conventions.py finds out how each is called."""

import ast
import re
from dataclasses import replace

from yoloinject.catalogue.entries import find_entry
from yoloinject.catalogue.losses import LOSSES
from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.errors import Refusal
from yoloinject.plan.injected import file_change, render_entry
from yoloinject.probes.messages import ON_TRIAL
from yoloinject.probes.messages.own_loss import OWN_LOSS, Convention, LossAnswer, LossRequest, LossTrial, module_name
from yoloinject.slots._own_loss import OwnLoss
from yoloinject.slots.box_loss import SLOT as BOX_LOSS
from yoloinject.slots.class_loss import SLOT as CLASS_LOSS
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.kinds._reader import Accepted, Offer, Reader, Reading
from yoloinject.user_modules.trial_run import TrialRun

BOX_WORDS = re.compile(r"box|iou|nwd|wasserstein", re.IGNORECASE)
CLASS_WORDS = re.compile(r"logit|score|label|focal|bce|entropy|slide|cls|class", re.IGNORECASE)
LOSS_WORDS = re.compile(r"loss|pred", re.IGNORECASE)
MANIFEST = Manifest("", "", needs=(LOSSES,))
SHAPES = "A box loss gets two tensors of boxes, and a class loss gets the logits and the targets."


def read(offer: Offer) -> Reading:
    file, chosen = offer.file, bool(offer.own.slot or offer.own.class_name)
    classes = [name for name in offer.names if name in file.classes]
    declined = {name: _is_a_class(file, name) for name in classes if _is_loss_class(file.classes[name])}
    if len(declined) < len(classes) and not offer.own.slot:
        return Reading(declined=declined)  # it is a file of layers
    functions = [file.functions[name] for name in offer.names if name in file.functions]
    proposed = {}
    for function in functions:
        if len(function.args.args) >= 2 and (chosen or _looks_like_a_loss(function)):
            if refusal := _needs_more(file, function):
                declined[function.name] = refusal
            else:
                proposed[function.name] = _kinds_to_try(function, offer.own.slot)
    if offer.trial and proposed:
        reading = _tried(offer.trial, file, proposed)
        return replace(reading, declined={**declined, **reading.declined})
    evidence = "you said so" if offer.own.slot else "its names suggest that"
    unconfirmed = "that it works as such a loss. That trial also runs whenever a model with this loss is built"
    accepted = [Accepted(RowClass(name, slots[0].name), evidence, unconfirmed) for name, slots in proposed.items()]
    return Reading(accepted, declined, manifest=MANIFEST)


def _words(function: ast.FunctionDef) -> str:
    return " ".join([function.name, *(each.arg for each in function.args.args[:2])])


def _looks_like_a_loss(function: ast.FunctionDef) -> bool:
    return any(words.search(_words(function)) for words in (BOX_WORDS, CLASS_WORDS, LOSS_WORDS))


def _kinds_to_try(function: ast.FunctionDef, slot: str | None) -> list[OwnLoss]:
    """Return the likelier kind first."""
    slots: list[OwnLoss] = [BOX_LOSS, CLASS_LOSS]
    if slot:
        return [each for each in slots if each.name == slot]
    text = ast.unparse(function)
    on_scores = CLASS_WORDS.search(_words(function)) or "cross_entropy" in text or "sigmoid" in text
    return slots[::-1] if on_scores and not BOX_WORDS.search(_words(function)) else slots


def _needs_more(file: OwnFile, function: ast.FunctionDef) -> Refusal | None:
    arguments = function.args
    required = arguments.args[2 : len(arguments.args) - len(arguments.defaults)]
    required += [each for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default]
    if not required:
        return None
    return Refusal(
        f"{file.source.at(function.lineno)}: {function.name} needs `{required[0].arg}`, but a loss gets two arguments",
        f"{SHAPES} Compute `{required[0].arg}` from those, or give it a default.",
    )


def _is_loss_class(node: ast.ClassDef) -> bool:
    methods = [each for each in node.body if isinstance(each, ast.FunctionDef) and each.name in ("forward", "__call__")]
    return "loss" in node.name.lower() and any(len(method.args.args) > 2 for method in methods)


def _is_a_class(file: OwnFile, name: str) -> Refusal:
    return Refusal(
        f"{file.source.at(file.classes[name].lineno)}: {name} is a class, and a loss must be a plain function",
        f"Add a function that calls it, such as `def my_loss(pred, target): return {name}()(pred, target)`.",
    )


def _tried(trial: TrialRun, file: OwnFile, proposed: dict[str, list[OwnLoss]]) -> Reading:
    """The checkout may have no losses yet, or older ones. So the probe gets ours, under another name."""
    checkout = trial.checkout
    rules = checkout.folder / f"{ON_TRIAL}_losses.py"
    planned = checkout.with_changes([file_change(checkout, rules, render_entry(find_entry(LOSSES), checkout, "").text)])
    cases = [(name, slot) for name, slots in proposed.items() for slot in slots]
    request = LossRequest(
        rules=module_name(checkout.package, rules),
        module=module_name(checkout.package, checkout.folder / f"{ON_TRIAL}.py"),
        trials=[LossTrial(function=name, term=slot.term, options={}, defaults={}) for name, slot in cases],
    )
    answers: list[LossAnswer] = replace(trial, checkout=planned).ask(OWN_LOSS, request, file.source)
    accepted, declined = dict[str, Accepted](), dict[str, Refusal]()
    for (name, slot), answer in zip(cases, answers, strict=True):
        if convention := answer["convention"]:
            accepted.setdefault(name, Accepted(RowClass(name, slot.name), _evidence(slot, convention)))
        else:
            cause, cure = answer["refusal"]
            declined.setdefault(name, Refusal(f"{file.source.at(file.functions[name].lineno)}: {cause}", cure))
    declined = {name: refusal for name, refusal in declined.items() if name not in accepted}
    return Reading(list(accepted.values()), declined, manifest=MANIFEST)


def _evidence(slot: OwnLoss, convention: Convention) -> str:
    order = ". It gets the target first" if convention["target_first"] else ""
    if slot is CLASS_LOSS:
        return f"in a trial run it moves logits toward their soft targets{order}"
    boxes = "corners (xyxy)" if convention["box_format"] == "xyxy" else "centres and sizes (xywh)"
    units = "grid cells" if convention["units"] == "cells" else "pixels"
    result = "a similarity, so the loss is 1 minus that" if convention["similarity"] else "the loss itself"
    return (
        f"in a trial run it moves boxes toward their targets. It gets {boxes} in {units}, and returns {result}{order}"
    )


READER = Reader((BOX_LOSS.name, CLASS_LOSS.name), read)
