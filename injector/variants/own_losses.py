"""The user's own losses in a checkout: which word means which function, and which options it takes."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yoloinject.catalogue.losses import LOSSES, NamedLoss, loss_names
from yoloinject.catalogue.manifest import Option
from yoloinject.catalogue.spelling import plain
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import Parameter
from yoloinject.errors import Refusal
from yoloinject.modules.loss.options import FORMAT_FLAGS, OWN, REDUCTION
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.own_loss import OWN_LOSS, LossRequest, LossTrial, module_name
from yoloinject.slots._own_loss import loss_functions
from yoloinject.variants.settings import parse_value


def own_losses(checkout: Checkout) -> list[NamedLoss]:
    """Return each function. It goes by its file's key, unless that file has several."""
    found = []
    for key, record in checkout.records.items():
        functions = loss_functions(record.manifest)
        for function, kind in functions.items():
            found.append(NamedLoss(kind, key if len(functions) == 1 else function, {}, key, function))
    return found


def find_own_loss(checkout: Checkout, word: str) -> NamedLoss | None:
    """Return the loss with this key, this function name, or both: KEY.FUNCTION. A catalogue's name is no function's."""
    losses = own_losses(checkout)
    meant = [loss for loss in losses if plain(word) in (plain(loss.key), plain(loss.own_name))]
    if not meant and word.lower() not in loss_names():
        meant = [loss for loss in losses if loss.function == word]
    if len(meant) > 1:
        choices = " or ".join(f"--loss {loss.own_name}" for loss in meant)
        raise Refusal(f"{word} could mean several of your loss functions", f"Choose one: {choices}.")
    return meant[0] if meant else None


def own_options(checkout: Checkout, loss: NamedLoss) -> dict[str, Parameter]:
    """Return the function's parameters that have a plain default, apart from those that we set."""
    tree = checkout.names.open(checkout.records[loss.key].path).tree
    functions = {node.name: node.args for node in tree.body if isinstance(node, ast.FunctionDef)}
    if not (arguments := functions.get(loss.function)):
        raise Refusal(f"your edits have taken {loss.function} out of the injected {loss.key}", "Put it back.")
    positional = zip(reversed(arguments.args[2:]), reversed(arguments.defaults), strict=False)
    named = [*reversed(list(positional)), *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)]
    parameters = [Parameter(name.arg, default) for name, default in named]
    reserved = (*FORMAT_FLAGS, REDUCTION, OWN)
    return {each.name: each for each in parameters if each.value is not ... and each.name not in reserved}


def own_values(checkout: Checkout, loss: NamedLoss, settings: Mapping[str, str]) -> dict[str, Any]:
    """Check `--set` values against the defaults. People write `gamma=2` for a number that need not be whole."""
    parameters, values = own_options(checkout, loss), {}
    for name, text in settings.items():
        parameter = parameters[name]
        if type(parameter.value) is int:
            parameter = Parameter(name, ast.Constant(float(parameter.value)))
        values[name] = parse_value(name, text, Option(""), parameter)
    return values


def try_options(checkout: Checkout, python: Path, loss: NamedLoss, values: dict[str, Any]) -> list[str]:
    """Refuse options with which the function is no loss, and return warnings. `add` has tried only its defaults."""
    parameters = own_options(checkout, loss)
    rules, module = (module_name(checkout.package, checkout.injected_path(key)) for key in (LOSSES, loss.key))
    defaults = {name: parameters[name].value for name in values}
    trial = LossTrial(function=loss.function, term=loss.kind, options=values, defaults=defaults)
    request = LossRequest(rules=rules, module=module, trials=[trial])
    [answer] = run_probe(OWN_LOSS, request, checkout.package, python, planned=checkout.planned_text)
    if answer["refusal"]:
        cause, cure = answer["refusal"]
        raise Refusal(f"with {', '.join(f'{name}={value}' for name, value in values.items())}, {cause}", cure)
    idle = f"made no difference to {loss.function} in a trial run. It may work only together with another option."
    return [f"--set {name} {idle}" for name in answer["idle"]]


def switches_left_off(checkout: Checkout, loss: NamedLoss, given: Mapping[str, object]) -> list[str]:
    """Copies of `bbox_iou` have a switch for each loss, and give the plain IoU if none is on."""
    values = {name: given.get(name, each.value) for name, each in own_options(checkout, loss).items()}
    switches = [name for name, value in values.items() if isinstance(value, bool) and name.lower().endswith("iou")]
    if not switches or any(values[name] for name in switches):
        return []
    return [f"no switch of {loss.function} is on ({', '.join(switches)}). To use one, give --set {switches[-1]}=True."]
