"""Turn `--set name=value` into checked values, by the manifest and the constructor's own defaults."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from yoloinject.catalogue.manifest import Option
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.signatures import Parameter
from yoloinject.errors import Refusal
from yoloinject.slots import is_attention

WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_settings(settings: Iterable[str]) -> dict[str, str]:
    parsed = {}
    for setting in (each for text in settings for each in re.split(r",\s*(?=\w+=)", text)):
        name, equals, value = map(str.strip, setting.partition("="))
        if not (name and equals and value):
            raise Refusal(f"--set {setting} is not of the form NAME=VALUE", "Write it like --set reduction=8.")
        parsed[name] = value
    return parsed


def parse_value(name: str, text: str, option: Option, parameter: Parameter | None) -> Any:
    default = parameter.value if parameter else ""
    value = text if isinstance(default, str) else _literal(text)
    if option.choices:
        matching = [choice for choice in option.choices if str(choice).lower() == str(value).lower()]
        if not matching:
            raise Refusal(f"--set {name}={text}: choose from {', '.join(map(str, option.choices))}.")
        return matching[0]
    if fault := _fault(value, default, option):
        raise Refusal(f"--set {name}={text}: the value must be {fault}.")
    return value


def attention_key(checkout: Checkout, text: str) -> str:
    """Check the value of `then`: the key of an injected attention module."""
    attention = [key for key in checkout.records if is_attention(checkout.manifest(key))]
    if text.lower() not in attention:
        present = f"Choose from {', '.join(attention)}, or run" if attention else "Run"
        raise Refusal(
            f"--set then={text}: that is no injected attention module", f"{present} `yoloinject add KEY` first."
        )
    return text.lower()


def positions(name: str, parameters: list[Parameter], values: Mapping[str, Any]) -> list[Any]:
    """Lay values out by position, with the defaults of the parameters before them and none after."""
    needed = [index for index, each in enumerate(parameters) if each.name in values or each.default is None]
    arguments = []
    for parameter in parameters[: needed[-1] + 1] if needed else ():
        value = values.get(parameter.name, parameter.value)
        if value is ...:
            raise Refusal(
                f"a row of {name} needs a value for `{parameter.name}`", "Give it a plain default in the class."
            )
        arguments.append(value)
    return arguments


def _literal(text: str) -> Any:
    try:
        return WORDS[text.lower()] if text.lower() in WORDS else ast.literal_eval(text[:200])
    except (ValueError, SyntaxError, TypeError):
        return text


def _fault(value: Any, default: Any, option: Option) -> str | None:
    if isinstance(default, bool):
        return None if isinstance(value, bool) else "true or false"
    if isinstance(default, tuple | list):
        parts = isinstance(value, tuple | list) and not any(
            _fault(each, next(iter(default), None), option) for each in value
        )
        return None if parts else f"a list like {list(default)}"
    bounded = option.odd or option.minimum is not None or option.maximum is not None
    if isinstance(default, str) or (value is None and default is None):
        return None
    if not isinstance(default, int | float) and not bounded and isinstance(value, bool | str):
        return None
    whole = isinstance(default, int) or option.odd
    if type(value) not in ((int,) if whole else (int, float)) or not math.isfinite(value):
        return "a whole number" if whole else "a number"
    if option.minimum is not None and value < option.minimum:
        return f"at least {option.minimum}"
    if option.maximum is not None and value > option.maximum:
        return f"at most {option.maximum}"
    return "odd" if option.odd and value % 2 == 0 else None
