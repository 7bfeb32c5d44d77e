"""A whole network that takes an image and returns a map at each of several strides."""

import ast
from collections.abc import Mapping

from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.checkout.names import defined_by
from yoloinject.checkout.source import Source
from yoloinject.errors import FailedTrial, Refusal
from yoloinject.model.backbone_faults import loads_weights, options_for, refusal_of
from yoloinject.model.backbones import PICK
from yoloinject.probes.messages.own_backbone import (
    BACKBONE_ON_TRIAL,
    WRAPPER_ON_TRIAL,
    Measured,
    TrialRequest,
    Unfit,
)
from yoloinject.slots.backbone import SLOT
from yoloinject.templates import render
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.kinds._reader import Accepted, Offer, Reader, Reading
from yoloinject.user_modules.networks import CHANNEL_PARAMETERS, WEIGHT_PARAMETERS, Networks
from yoloinject.user_modules.trial_run import TrialRun

TABLE = "backbone_models"  # the wrapper's attribute
MANIFEST = Manifest("", "", group="backbone", needs=(PICK,))
UNCONFIRMED = "that it gives maps at several strides, for images of any size"
NO_BACKBONE_AT_ALL = ("build", "run", "one map", "one stride", "tokens", "strides")  # as a block would answer


def read(offer: Offer) -> Reading:
    file, networks = offer.file, Networks(offer.file, offer.own.values)
    if wrapped := _wrapped_already(offer):
        return wrapped
    models = _models(offer, networks)
    wanted = _wanted(offer, networks, models)
    if not wanted:
        return Reading()
    if loading := next((key for key in offer.own.values if key in WEIGHT_PARAMETERS), None):
        raise loads_weights(loading)
    family = _family(offer, models)
    is_meant = bool(offer.own.slot) or any(networks.is_certain(models[name]) for name in wanted)
    ready = [name for name in wanted if not networks.required(name)]
    ready.sort(key=lambda name: name != file.source.path.stem.lower())  # the key must mean this one
    if not ready:
        return _declined(family, _needs_a_default(file, networks, wanted[0])) if is_meant else Reading()

    if not offer.trial:
        return _accepted(offer, models, ready[0], None)
    tried = _few_of(ready, models)
    answers = try_models(offer.trial, file, models, tried, offer.own.values)
    if answers[-1]["outcome"] == "measured":
        return _accepted(offer, models, tried[len(answers) - 1], answers[-1])
    # A model that was built tells more than one that was not.
    faults = [(name, answer) for name, answer in zip(tried, answers, strict=True) if answer["outcome"] == "unfit"]
    name, fault = min(faults, key=lambda each: each[1]["reason"] == "build")
    if not is_meant and fault["reason"] in NO_BACKBONE_AT_ALL:
        return Reading()
    refusal = refusal_of(name, fault)
    cure = (
        refusal.cure if offer.own.class_name else f"{refusal.cure} To add one of the file's blocks, use --class NAME."
    )
    return _declined(family, FailedTrial(offer.trial.with_own_lines(refusal.cause, file.source), cure))


def _models(offer: Offer, networks: Networks) -> dict[str, str]:
    """After --slot backbone, the user's word counts where the source shows nothing."""
    models = dict(networks.models)
    if offer.own.slot and (offer.own.class_name or not models):
        return models | {name: models.get(name, name) for name in offer.names}
    return models


def _wanted(offer: Offer, networks: Networks, models: dict[str, str]) -> list[str]:
    chosen = offer.own.class_name
    if not chosen:
        return [name for name, built in models.items() if name in offer.names or built in offer.names]
    if chosen in models and not networks.required(chosen):
        return [chosen]
    return [name for name, built in models.items() if chosen in (name, built)]


def _family(offer: Offer, models: dict[str, str]) -> list[str]:
    return [name for name in offer.names if name in models or name in models.values()]


def _few_of(ready: list[str], models: dict[str, str]) -> list[str]:
    """The functions of one class mostly fail for one reason, and a large model is slow to build."""
    few: list[str] = []
    for network in dict.fromkeys(models[name] for name in ready):
        own = [name for name in ready if models[name] == network]
        few += dict.fromkeys([own[0], network if network in own else own[:2][-1]])
    return few


def try_models(
    trial: TrialRun, file: OwnFile, models: dict[str, str], names: list[str], defaults: Mapping[str, object]
) -> list[Measured | Unfit]:
    text = file.source.text
    code = _wrapper(WRAPPER_ON_TRIAL, {name: name for name in models}, defaults)
    return trial.ask(BACKBONE_ON_TRIAL, TrialRequest(models=names), Source.of_text(file.source.path, f"{text}\n{code}"))


def _accepted(offer: Offer, models: dict[str, str], default: str, measured: Measured | None) -> Reading:
    file = offer.file
    name = default if models[default].startswith("_") else models[default]
    others = [each for each in models if each != default]
    row = RowClass(name, SLOT.name, strides=tuple(measured["strides"]) if measured else (), models=(default, *others))
    if not measured:
        accepted = Accepted(row, "you said so" if offer.own.slot else "it looks like a whole network", UNCONFIRMED)
    elif options_for(row.strides) is None:
        return _declined(_family(offer, models), refusal_of(default, _other_strides(measured)))
    else:
        accepted = Accepted(row, _evidence(default, measured), notes=_notes(row))
    return Reading(
        [accepted],
        # A block that derives from one of ultralytics' was written for a yaml, so it goes on to its own reader.
        helpers=[each for each in offer.names if each in models or not file.stock_ancestors(each)],
        manifest=MANIFEST,
        wrapped=[name],
        code=_wrapper(name, {each: f"_{each}" if each == name else each for each in models}, offer.own.values),
    )


def _evidence(name: str, measured: Measured) -> str:
    channels, strides = (", ".join(map(str, values)) for values in (measured["channels"], measured["strides"]))
    return f"{name} gives maps with {channels} channels at the strides {strides}"


def _notes(row: RowClass) -> list[str]:
    notes = [f"`yaml --backbone` also takes {', '.join(row.models[1:])}."] if row.models[1:] else []
    if lacking := [stride for stride in (8, 32) if stride not in row.strides]:
        notes.append(f"It has no map at stride {lacking[0]}, which most models need.")
    return notes


def _other_strides(measured: Measured) -> Unfit:
    return Unfit(outcome="unfit", reason="strides", detail=f"they have the strides {measured['strides']}")


def _wrapper(name: str, builders: dict[str, str], defaults: Mapping[str, object]) -> str:
    return render(
        "backbone.py",
        name=name,
        models=builders,
        defaults=ascii(dict(defaults)),
        channel_parameters=" ".join(CHANNEL_PARAMETERS),
        weight_parameters=" ".join(WEIGHT_PARAMETERS),
    )


def _wrapped_already(offer: Offer) -> Reading | None:
    """Know a copy of an injected file, which people send along with a checkpoint."""
    for name, node in offer.file.classes.items():
        for statement in node.body:
            match statement:
                case ast.Assign(value=ast.Dict(keys)) if TABLE in defined_by(statement):
                    models = [str(key.value) for key in keys if isinstance(key, ast.Constant)]
                    models.sort(key=lambda each: each != offer.own.class_name)
                    row = RowClass(name, SLOT.name, models=tuple(models))
                    helpers = [each for each in offer.names if not offer.file.stock_ancestors(each)]
                    return Reading([Accepted(row, "yoloinject has made it one")], helpers=helpers, manifest=MANIFEST)
    return None


def _declined(names: list[str], refusal: Refusal) -> Reading:
    return Reading(declined={names[0]: refusal}, helpers=names[1:])


def _needs_a_default(file: OwnFile, networks: Networks, name: str) -> Refusal:
    line = (file.functions.get(name) or file.classes[name]).lineno
    needed = networks.required(name)
    return Refusal(
        f"{file.source.at(line)}: the backbone {name} needs `{'`, `'.join(needed)}`, which the file never gives",
        f"Give each a default in the file, or a value here, as in --set {needed[0]}=VALUE.",
    )


READER = Reader((SLOT.name,), read)
