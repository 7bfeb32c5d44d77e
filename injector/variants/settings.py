"""Turn `--set name=value` into checked values, by the manifest and the constructor's own defaults."""

import ast
import math
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Protocol

from yoloinject.catalogue.entries import find_entry, keys
from yoloinject.catalogue.manifest import Option
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import meaning_of
from yoloinject.checkout.records import Record
from yoloinject.checkout.signatures import SPELLINGS, Parameter
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.plan.host_variants import IS_ATTENTION, hosted_class
from yoloinject.slots import is_attention

WORDS = {"true": True, "false": False, "none": None, "null": None}
ALL_OTHERS = ("*",)  # the option names of a part that takes whatever no other part has, as timm does


class UnknownOption(Refusal):
    """No part of the model has an option of this name."""


class Choices(Protocol):
    """What the user may set for one module, and has set."""

    used: set[str]  # the settings that have reached a row

    @property
    def options(self) -> Mapping[str, Option]: ...

    @property
    def settings(self) -> Mapping[str, str]: ...

    def setting(self, parameter: Parameter) -> Any: ...


def parse_settings(settings: Iterable[str]) -> dict[str, str]:
    parsed: dict[str, str] = {}
    for setting in (each for text in settings for each in re.split(r",\s*(?=[\w.-]+=)", text)):
        name, equals, value = map(str.strip, setting.partition("="))
        if not (name and equals and value):
            raise Refusal(f"--set {setting} is not of the form NAME=VALUE", "Write it like --set reduction=8.")
        if parsed.setdefault(name, value) != value:
            raise Refusal(
                f"--set gives {name} two values, {parsed[name]} and {value}",
                "Give one. For another value in another position, write a second variant with the first as its --base.",
            )
    return parsed


def share_out(
    settings: Mapping[str, str], options: Mapping[str, Collection[str]], modules: Collection[str]
) -> dict[str, dict[str, str]]:
    """Give each part its settings, by the options that each has. `KEY.NAME` says whose a setting is.

    A bare name goes to all the modules that have it. A loss's `alpha` is nobody else's, so it is never shared.
    """
    shares: dict[str, dict[str, str]] = {part: {} for part in options}
    for written, text in settings.items():
        whose, _, name = written.rpartition(".")
        parts = [part for part in options if whose.lower() in ("", part.lower())]
        if not parts:
            raise Refusal(f"--set {written}: this command adds no {whose}", f"It adds {' and '.join(options)}.")
        owners = [part for part in parts if name in options[part]]
        owners = owners or [part for part in parts if options[part] == ALL_OTHERS]
        if not owners:
            known = {option for part in parts for option in options[part]}
            hint = did_you_mean(name, known) or f"It has {', '.join(sorted(known)) or 'none'}."
            raise UnknownOption(f"{' + '.join(parts)} has no option {name!r}", hint)
        if len(owners) > 1 and not set(owners) <= set(modules):
            spellings = " or ".join(f"--set {owner}.{name}={text}" for owner in owners)
            raise Refusal(f"{' and '.join(owners)} both have an option {name!r}", f"Say whose it is: {spellings}.")
        for owner in owners:
            if whose or name not in shares[owner]:  # what names its part wins
                shares[owner][name] = text
    return shares


def parse_value(name: str, text: str, option: Option, parameter: Parameter) -> Any:
    default = parameter.value
    # Where text is expected, it stays text: "none" is a common name for a mode. Only Python's own None is None.
    value = text if isinstance(default, str) and text != "None" else literal(text)
    if option.choices:
        matching = [choice for choice in option.choices if str(choice).lower() == str(value).lower()]
        if not matching:
            choices = ", ".join(map(str, option.choices))
            raise Refusal(f"--set {name}={text} is not a valid value", f"You can choose from {choices}.")
        return matching[0]
    if expected := _expected(value, default, option):
        raise Refusal(f"--set {name}={text} is not a valid value", f"The value must be {expected}.")
    return as_yaml(value)


def attention_key(checkout: Checkout, text: str) -> str:
    """Check the value of `then`: any name of an injected attention module. Return its key."""
    attention = [key for key in checkout.records if is_attention(checkout.manifest(key))]
    meaning = meaning_of(checkout, text)
    key = meaning.key if meaning else ""
    if key not in attention:
        if key in keys() and key not in checkout.traces and is_attention(find_entry(key).manifest):
            raise Refusal(f"--set then={text}: it is not injected", f"Run `yoloinject add {key}` first.")
        present = f"Choose from {', '.join(attention)}, or run" if attention else "Run"
        raise Refusal(
            f"--set then={text}: that is no injected attention module", f"{present} `yoloinject add KEY` first."
        )
    record, manifest = checkout.records[key], checkout.manifest(key)
    ensure_current(record, IS_ATTENTION, "cannot go inside another module")
    attached = [record.prefix + hosted_class(each) for each in manifest.hosting if each.form == "attach"]
    named = meaning.class_name if meaning and text.lower() != key else None
    if record.manifest and attached and len(manifest.classes) > 1 and named not in (None, attached[0]):
        raise Refusal(
            f"--set then={text}: of the classes in {record.source}, only {attached[0]} can go inside another module",
            f"Put {named} in a file of its own, and add that.",
        )
    return key


def ensure_current(record: Record, sign: str, lack: str) -> None:
    """Refuse a module whose injected file is from before a feature. `sign` is the text that the feature puts there."""
    if sign in record.body:
        return
    cure = "Run `yoloinject sync` first."
    if record.edited:  # which `sync` leaves alone
        cure = f"Save your edits of {record.path.name}, run `yoloinject remove {record.key} --force`, and add it again."
    raise Refusal(f"the injected copy of {record.key} is old, and {lack}", cure)


def as_argument(value: Any) -> Any:
    """Return what a row must hold for its class to get this value. The parser evaluates the strings in a row."""
    return repr(value) if value is None or isinstance(value, str) else as_yaml(value)


def positions(name: str, parameters: list[Parameter], arguments: Mapping[str, Any]) -> list[Any]:
    """Lay arguments out by position, with the defaults of the parameters before them and none after."""
    needed = [index for index, each in enumerate(parameters) if each.name in arguments or each.default is None]
    count = max(needed, default=-1) + 1
    laid_out = []
    for parameter in parameters[:count]:
        value = arguments.get(parameter.name, as_argument(parameter.value))
        if value is ... and parameter.default is None:
            raise value_needed(name, parameter)
        if value is ...:
            raise Refusal(
                f"a row of {name} must give `{parameter.name}` too, and a yaml cannot hold its default",
                f"In the class, move `{parameter.name}` to the end of the parameters, and add the file again.",
            )
        laid_out.append(value)
    return laid_out


def value_needed(name: str, parameter: Parameter) -> Refusal:
    example = 3 if parameter.name in SPELLINGS["k"] else "VALUE"
    return Refusal(f"{name} needs a value for `{parameter.name}`", f"Give one with --set {parameter.name}={example}.")


def as_yaml(value: Any) -> Any:
    """A yaml has lists, and no tuples."""
    return [as_yaml(each) for each in value] if isinstance(value, tuple | list) else value


def literal(text: str) -> Any:
    try:
        return WORDS[text.lower()] if text.lower() in WORDS else ast.literal_eval(text[:200])
    except (ValueError, SyntaxError, TypeError):
        return text


def _expected(value: Any, default: Any, option: Option) -> str | None:
    """Return what the value should have been, or None if it is right."""
    if isinstance(default, bool):
        return None if isinstance(value, bool) else "true or false"
    if isinstance(default, str):
        return None if value is None or isinstance(value, str) else "text"
    if isinstance(default, tuple | list):
        example = next(iter(default), None)
        if isinstance(value, tuple | list) and not any(_expected(each, example, option) for each in value):
            return None
        return f"a list like {list(default)}"
    if default in (None, ...) and (value is None or isinstance(value, tuple | list)) and not option.odd:
        return None
    bounded = option.odd or option.minimum is not None or option.maximum is not None
    if not isinstance(default, int | float) and not bounded and isinstance(value, bool | str):
        return None
    return _expected_number(value, option, whole=isinstance(default, int) or option.odd)


def _expected_number(value: Any, option: Option, *, whole: bool) -> str | None:
    if whole and type(value) is not int:
        return "a whole number"
    if type(value) not in (int, float) or not math.isfinite(value):
        return "a number"
    if option.minimum is not None and value < option.minimum:
        return f"at least {option.minimum}"
    if option.maximum is not None and value > option.maximum:
        return f"at most {option.maximum}"
    return "odd" if option.odd and value % 2 == 0 else None
