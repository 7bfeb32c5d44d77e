"""What a yaml may say under `injected_loss`. No torch is imported here, so that yoloinject can read it too."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

KEY = "injected_loss"
GUARD = "Conv_needs_injected_loss"  # a second name for Conv, so that a checkout without the losses refuses the yaml
RUNNING_MEAN = "wiou_mean"  # the head's buffer
OWN = "own"  # in place of `name`, for a function of the user's: `{own: KEY.FUNCTION}`
# Parameters of such a function that are no options. Each flag is true for the box format beside it.
FORMAT_FLAGS = {"xywh": "xywh", "xyxy": "xyxy", "x1y1x2y2": "xyxy"}
REDUCTION = "reduction"
EXAMPLE = f"`{KEY}: {{box: {{name: wiou, inner: 0.7}}, cls: slide}}`"


class LossError(ValueError):
    """A loss that cannot be used as it is written."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(cause, cure)
        self.cause, self.cure = cause, cure

    def __str__(self) -> str:
        return f"{self.cause}. {self.cure}"


class Number(NamedTuple):
    """An option that takes a number in a range."""

    default: float
    low: float
    high: float = math.inf
    above: bool = False  # `low` itself is not allowed

    def allows(self, value: Any) -> bool:
        if not _is_number(value):
            return False
        return bool(self.low < value <= self.high if self.above else self.low <= value <= self.high)

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"a number above {self.low}" if self.above else f"a number from {self.low} up"
        if self.above:
            return f"a number above {self.low}, up to {self.high}"
        return f"a number from {self.low} to {self.high}"


class OneOf(NamedTuple):
    """An option that takes one of a few values."""

    default: int | str
    choices: tuple[int | str, ...]

    def allows(self, value: Any) -> bool:
        return not isinstance(value, bool) and value in self.choices

    def __str__(self) -> str:
        return f"{', '.join(map(str, self.choices[:-1]))} or {self.choices[-1]}"


class Interval(NamedTuple):
    """An option that takes two numbers from 0 to 1, the smaller one first."""

    default: list[float]

    def allows(self, value: Any) -> bool:
        is_pair = isinstance(value, (list, tuple)) and len(value) == 2 and all(map(_is_number, value))
        return is_pair and 0 <= value[0] < value[1] <= 1

    def __str__(self) -> str:
        return "two numbers [d, u] with 0 <= d < u <= 1"


# Where a paper gives no range, the one here keeps the loss and its gradient finite.
WISE_OPTIONS: dict[str, Number | OneOf] = {
    "base": Number(1.9, 1, 10, above=True),
    "delta": Number(3, 0, 10, above=True),
    "momentum": Number(0.01, 0, 1, above=True),
}
BOX_LOSSES: dict[str, dict[str, Number | OneOf]] = {
    "iou": {},
    "giou": {},
    "diou": {},
    "ciou": {},
    "eiou": {},
    "focal_eiou": {"gamma": Number(0.5, 0, above=True)},
    "siou": {"theta": Number(4, 1)},
    "wiou": {"version": OneOf(3, (1, 2, 3)), **WISE_OPTIONS},
    "mpdiou": {},
    "shape_iou": {"scale": Number(0, 0, 5)},
    "piou": {},
    "piou2": {"lam": Number(1.3, 0, above=True)},
    "nwd": {"constant": Number(12.8, 0, above=True), "units": OneOf("pixels", ("pixels", "cells"))},
}
CLASS_LOSSES: dict[str, dict[str, Number | OneOf]] = {
    "focal": {"gamma": Number(2, 0), "alpha": Number(0.25, 0, 1)},
    "varifocal": {"gamma": Number(2, 0), "alpha": Number(0.75, 0, above=True)},
    "quality_focal": {"beta": Number(2, 0)},
    "slide": {"mu": Number(0.5, 0.2, 1)},
}
# In the order in which they apply. Each is off unless it is given, so its `default` is only its usual value.
MODIFIERS: dict[str, Number | OneOf | Interval] = {
    "inner": Number(0.7, 0.5, 1.5),
    "focaler": Interval([0, 0.95]),
    "alpha": Number(3, 0, 20, above=True),
    "wise": OneOf(3, (2, 3)),
    "focus": Number(0.5, 0, above=True),
    "nwd": Number(0.5, 0, 1),
}
MODIFIER_OPTIONS = {"wise": WISE_OPTIONS, "nwd": BOX_LOSSES["nwd"]}
TAKE_ALPHA = ("iou", "giou", "diou", "ciou", "eiou", "siou")


class Choice(NamedTuple):
    """One loss, with every option that has an effect on it. A modifier is there only if it is on."""

    name: str
    options: dict[str, Any]


class OwnChoice(NamedTuple):
    """A function in one of the user's injected files. Only the function can tell whether the options suit it."""

    key: str
    function: str
    options: dict[str, Any]


class Choices(NamedTuple):
    """A model's losses. None leaves that term stock."""

    box: Choice | OwnChoice | None
    cls: Choice | OwnChoice | None


def read_losses(value: object) -> Choices:
    """Check the value of the yaml's key, and fill in the defaults."""
    if not isinstance(value, dict) or not value:
        raise LossError(f"{KEY} must hold `box`, `cls` or both, not {value!r}", f"Write it like {EXAMPLE}.")
    for term in value:
        if term not in ("box", "cls"):
            raise LossError(f"{KEY} holds {term!r}, but it takes only `box` and `cls`", f"Write it like {EXAMPLE}.")
    return Choices(
        box=_read_choice("box", value["box"]) if "box" in value else None,
        cls=_read_choice("cls", value["cls"]) if "cls" in value else None,
    )


def accepted_options(name: str) -> list[str]:
    """Return every option and modifier that may ever go with a loss."""
    return list(option_rules(name))


def option_rules(name: str) -> dict[str, Number | OneOf | Interval]:
    """Return the default and the allowed values of everything that may ever go with a loss."""
    rules: dict[str, Number | OneOf | Interval] = dict(_own_options(name))
    for modifier in modifiers_of(name):
        rules[modifier] = MODIFIERS[modifier]
        rules.update(MODIFIER_OPTIONS.get(modifier, {}))
    return rules


def modifiers_of(name: str) -> list[str]:
    """Return the modifiers that a loss takes."""
    return [modifier for modifier in MODIFIERS if name in BOX_LOSSES and not _conflict(name, modifier)]


def wise_version(options: dict[str, Any]) -> int:
    """Return the version of WIoU's factor that a box loss has. Version 1 is no factor, and needs no running mean."""
    return int(options.get("wise", options.get("version", 1)))


def _own_options(name: str) -> dict[str, Number | OneOf]:
    return BOX_LOSSES[name] if name in BOX_LOSSES else CLASS_LOSSES[name]


def _conflict(name: str, modifier: str) -> str:
    """Say why a box loss does not take a modifier, or nothing if it does."""
    if name == "nwd":
        return "It takes no modifiers. To mix it with another loss, write `{name: ciou, nwd: 0.5}`."
    if modifier == "alpha" and name not in TAKE_ALPHA:
        return f"`alpha` is defined only for {', '.join(TAKE_ALPHA)}."
    if (name, modifier) == ("wiou", "wise"):
        return "It has that factor already. Set `version` instead."
    if (name, modifier) == ("focal_eiou", "focus"):
        return "It has that factor already. Set `gamma` instead."
    return ""


def read_own_choice(value: dict[str, Any]) -> OwnChoice:
    options = dict(value)
    written = options.pop(OWN)
    key, _, function = str(written).partition(".")
    if not (key.isidentifier() and function.isidentifier()):
        raise LossError(
            f"`{OWN}: {written}` in {KEY} does not name a function",
            f"Give the key of your file and the function's name, as in `{OWN}: my_iou.bbox_iou`.",
        )
    return OwnChoice(key, function, options)


def _read_choice(term: str, value: object) -> Choice | OwnChoice:
    if isinstance(value, dict) and OWN in value:
        return read_own_choice(value)
    given = dict(value) if isinstance(value, dict) else {"name": value}
    name = given.pop("name", None)
    names = BOX_LOSSES if term == "box" else CLASS_LOSSES
    if name is None:
        raise LossError(f"`{term}` in {KEY} names no loss", f"Write it like {EXAMPLE}.")
    if not isinstance(name, str) or name not in names:
        raise LossError(f"there is no {term} loss {name!r}", f"Choose one of {', '.join(names)}.")
    for option, setting in given.items():
        _check_option(name, option, setting)

    options: dict[str, Any] = {option: rule.default for option, rule in _own_options(name).items()}
    for modifier in given.keys() & MODIFIER_OPTIONS.keys():
        options.update({option: rule.default for option, rule in MODIFIER_OPTIONS[modifier].items()})
    options.update(given)
    for option, need in _idle_options(name, options).items():
        if option in given:
            raise LossError(f"`{option}` has no effect on {name} without {need}", f"Set {need}, or remove `{option}`.")
        options.pop(option, None)
    return Choice(name, {option: options[option] for option in accepted_options(name) if option in options})


def _check_option(name: str, option: str, value: object) -> None:
    rules = option_rules(name)
    if option not in rules:
        if name in BOX_LOSSES and option in MODIFIERS:
            raise LossError(f"{name} does not take `{option}`", _conflict(name, option))
        raise LossError(f"{name} has no option {option!r}", f"It takes {', '.join(rules)}.")
    if not rules[option].allows(value):
        cure = f"Its usual value is {rules[option].default}."
        if isinstance(value, str) and not isinstance(rules[option], OneOf):
            cure += " YAML reads 1e-2 and anything in quotes as text: write 0.01 or 1.0e-2."
        raise LossError(f"`{option}` of {name} must be {rules[option]}, not {value!r}", cure)


def _idle_options(name: str, options: dict[str, Any]) -> dict[str, str]:
    """Return the options that would do nothing beside these, each with the setting that it needs."""
    idle = {}
    switch = "version" if name == "wiou" else "wise"
    if wise_version(options) < 3:
        idle["base"] = idle["delta"] = f"`{switch}: 3`"
    if wise_version(options) < 2:
        idle["momentum"] = f"`{switch}: 2` or `{switch}: 3`"
    if name != "nwd" and "nwd" not in options:
        idle["constant"] = idle["units"] = "`nwd`"
    return idle


def _is_number(value: object) -> bool:
    """Tell whether a value is a number that fp32 can hold. NaN is none."""
    return isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < 1e38
