"""`show` for a user's own module, which only a checkout knows."""

import ast
from collections.abc import Iterable

from yoloinject.api.description import Description, Section, filled, text_section
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import nearby_package
from yoloinject.checkout.meanings import injected_meaning
from yoloinject.checkout.records import Record
from yoloinject.checkout.signatures import Parameter, signature
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.slots import slot_named
from yoloinject.variants import own_heads, own_losses


def describe_own(word: str) -> Description | None:
    """Describe the user's module with this key or class, if the checkout nearby has one."""
    if not (package := nearby_package()):
        return None
    checkout = Checkout(package)
    try:
        meaning = injected_meaning(checkout, word)
    except Refusal:  # `show` needs no checkout, let alone a sound one
        return None
    record = checkout.records.get(meaning.key) if meaning else None
    if not record or not (manifest := record.manifest):
        return None
    classes = {record.prefix + row.name: slot_named(row.slot).meaning for row in manifest.classes}
    blocks = [row.name for row in record.classes if row.name not in classes]
    is_backbone = any(row.models for row in record.classes)
    by_name = ("Any parameter of the function or the class that builds it.",) if is_backbone else ()
    sections = filled(
        Section("Classes" if record.classes else "Functions", terms=tuple(classes.items())),
        text_section("Blocks with the module inside", ", ".join(blocks)),
        Section("Options (yaml --set)", by_name, terms=tuple(_options(checkout, record).items())),
        text_section("Where to put it", *manifest.recommend, *manifest.advice),
    )
    summary = f"Your own {record.source}, in {shown(package)}."
    return Description(record.key, manifest.title, summary, sections, is_own=True)


def _options(checkout: Checkout, record: Record) -> dict[str, str]:
    """Return each option, with its default, and what it is."""
    manifest = checkout.manifest(record.key)
    rows = [record.prefix + row.name for row in reversed(manifest.classes)]
    parameters = {each.name: each for name in rows for each in signature(checkout, name) or []}
    options = {}
    for name, option in manifest.all_options.items():
        default = parameters[name].default if name in parameters else None
        stated = default if option.default is None else ast.Constant(option.default)
        choices = f" ({', '.join(map(str, option.choices))})" if option.choices else ""
        options[_spelt(Parameter(name, stated))] = option.help + choices
    for head in own_heads.own_heads(record):
        options |= _parameters_of(head.name, own_heads.own_options(checkout, record, head.name))
    for loss in own_losses.own_losses(checkout):
        if loss.key == record.key:
            options |= _parameters_of(str(loss.function), own_losses.own_options(checkout, loss).values())
    return options


def _parameters_of(owner: str, parameters: Iterable[Parameter]) -> dict[str, str]:
    return {_spelt(each): f"a parameter of {owner}" for each in parameters}


def _spelt(parameter: Parameter) -> str:
    return f"{parameter.name}={ast.unparse(parameter.default)}" if parameter.default else parameter.name
