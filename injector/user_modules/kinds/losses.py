"""Functions that compute a box loss or a class loss. modules/loss/conventions.py finds out how each is called."""

import ast
import re
from dataclasses import replace

from yoloinject.catalogue.entries import find_entry
from yoloinject.catalogue.losses import LOSSES
from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.checkout.names import mentions
from yoloinject.errors import FailedTrial, Refusal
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
CLASS_WORDS = re.compile(r"logit|score|label|focal|bce|entropy|slide|cls", re.IGNORECASE)
LOSS_WORDS = re.compile(r"loss|pred", re.IGNORECASE)
WRAPPED_LOSS = re.compile(r"(base_?|bce_?)?(loss|criterion|bce)(_?(fcn|fn|func|function))?", re.IGNORECASE)
STOCK_CLASS_LOSS = 'nn.BCEWithLogitsLoss(reduction="none")'
MANIFEST = Manifest("", "", needs=(LOSSES,))
SHAPES = "A box loss gets two tensors of boxes, and a class loss gets the logits and the targets."


def read(offer: Offer) -> Reading:
    file = offer.file
    functions = [file.functions[name] for name in offer.names if name in file.functions]
    functions = [each for each in functions if _may_be_a_loss(each, offer)]
    used = {name for function in functions for name in mentions(function)}
    helpers = [name for name in offer.names if name in file.classes and name in used]
    classes = [name for name in offer.names if name in file.classes and name not in used]
    declined = {name: _is_a_class(file, name) for name in classes if _is_loss_class(file.classes[name])}
    if len(declined) < len(classes) and not offer.own.slot:
        return Reading(declined=declined)  # it is a file of layers
    declined |= {each.name: refusal for each in functions if (refusal := _needs_more(file, each))}
    proposed = {each.name: _kinds_to_try(each, offer.own.slot) for each in functions if each.name not in declined}
    if proposed and offer.own.settings:
        raise Refusal("each model's yaml sets the options of a loss", "Give --set to `yoloinject yaml`, with --loss.")
    if offer.trial and proposed:
        reading = _tried(offer.trial, file, proposed)
        return replace(reading, declined={**declined, **reading.declined}, helpers=helpers)
    evidence = "you said so" if offer.own.slot else "its names suggest that"
    unconfirmed = "that it works as such a loss. That trial also runs whenever a model with this loss is built"
    accepted = [Accepted(RowClass(name, slots[0].name), evidence, unconfirmed) for name, slots in proposed.items()]
    return Reading(accepted, declined, helpers, MANIFEST)


def _words(function: ast.FunctionDef) -> str:
    return " ".join([function.name, *(each.arg for each in function.args.args[:2])])


def _may_be_a_loss(function: ast.FunctionDef, offer: Offer) -> bool:
    """Beside torch modules, a function is more often one that builds a model."""
    if len(function.args.args) - len(function.args.defaults) < 2:
        return False
    if offer.own.slot or not offer.file.modules:
        return True
    return any(words.search(_words(function)) for words in (BOX_WORDS, CLASS_WORDS, LOSS_WORDS))


def _kinds_to_try(function: ast.FunctionDef, slot: str | None) -> list[OwnLoss]:
    """Return the likelier kind first."""
    slots: list[OwnLoss] = [BOX_LOSS, CLASS_LOSS]
    if slot:
        return [each for each in slots if each.name == slot]
    text = ast.unparse(function)
    on_scores = CLASS_WORDS.search(_words(function)) or re.search("cross_entropy|BCE|sigmoid", text)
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


def _loss_methods(node: ast.ClassDef) -> list[ast.FunctionDef]:
    methods = [each for each in node.body if isinstance(each, ast.FunctionDef) and each.name in ("forward", "__call__")]
    return [method for method in methods if len(method.args.args) > 2]


def _is_loss_class(node: ast.ClassDef) -> bool:
    return bool(_loss_methods(node) and re.search("loss|iou", node.name, re.IGNORECASE))


def _is_a_class(file: OwnFile, name: str) -> Refusal:
    required = [each.name for each in file.parameters(name) if each.default is None]
    built = ", ".join(f"{each}={STOCK_CLASS_LOSS if WRAPPED_LOSS.fullmatch(each) else '...'}" for each in required)
    given = ", ".join(["pred", "target", *(f"{each}=..." for each in _further_inputs(file.classes[name]))])
    function = f"def my_loss(pred, target): return {name}({built})({given})"
    gaps = " Put a value in place of each `...`." if "..." in function else ""
    return Refusal(
        f"{file.source.at(file.classes[name].lineno)}: {name} is a class, and a loss must be a plain function",
        f"Add a function that calls it, such as `{function}`.{gaps}",
    )


def _further_inputs(node: ast.ClassDef) -> list[str]:
    """Return what a loss class must be called with, after the prediction and the target."""
    arguments = _loss_methods(node)[0].args
    return [each.arg for each in arguments.args[3 : len(arguments.args) - len(arguments.defaults)]]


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
            line = file.source.at(file.functions[name].lineno)
            declined.setdefault(name, FailedTrial(f"{line}: {cause}", cure))
    declined = {name: refusal for name, refusal in declined.items() if name not in accepted}
    return Reading(list(accepted.values()), declined, manifest=MANIFEST)


def _evidence(slot: OwnLoss, convention: Convention) -> str:
    order = ". It gets the target first" if convention["target_first"] else ". It gets the prediction first"
    if slot is CLASS_LOSS:
        return f"in a trial run it moves logits toward their soft targets{order}"
    boxes = "corners (xyxy)" if convention["box_format"] == "xyxy" else "centres and sizes (xywh)"
    units = "grid cells" if convention["units"] == "cells" else "pixels"
    result = "a similarity, so the loss is 1 minus that" if convention["similarity"] else "the loss itself"
    return (
        f"in a trial run it moves boxes toward their targets. It gets {boxes} in {units}, and returns {result}{order}"
    )


READER = Reader((BOX_LOSS.name, CLASS_LOSS.name), read)
