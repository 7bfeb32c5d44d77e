"""The ways to build a class that its source proposes, the likeliest first. A trial run decides between them."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from yoloinject.checkout.signatures import Parameter, meanings, same_size_padding
from yoloinject.probes.messages.row_classes import Call
from yoloinject.slots._own_values import like_conv, pinned_names
from yoloinject.user_modules.infer import OwnFile

CHANNELS = r"(c|ch|chn|chs|chans?|chann?els?|dims?|planes?|features?|feats?|filters?)"
INPUTS = re.compile(
    rf"c_?1|inp|n_?in|in_?size|d_model|((in|input|num|n|embed|embedding|gate)_?)?{CHANNELS}(_?(in|num))?", re.IGNORECASE
)
OUTPUTS = re.compile(rf"c_?2|(final_)?oup|ouc|n_?out|planes|(out|output)_?{CHANNELS}|{CHANNELS}_?out", re.IGNORECASE)
NO_CHANNELS = re.compile(
    r"^n$|head|ratio|rate|reduc|factor|kernel|stride|group|depth|layer|block|patch|window|img|image|class|drop|bias|eps",
    re.IGNORECASE,
)
REPEATS = re.compile(r"(n|num)_?(blocks?|repeats?|bottlenecks?)|repeats?", re.IGNORECASE)

# Values with which to try a parameter that has no default. The user still chooses the one for a model.
USUAL_VALUES: Mapping[str, object] = {"k": 3, "s": 1, "p": 1, "g": 1, "d": 1, "e": 0.5, "act": True, "shortcut": True}
GUESSES = (
    (re.compile(r"bias|^(use|has|is|with)_", re.IGNORECASE), False),
    (re.compile(r"drop", re.IGNORECASE), 0.0),
    (re.compile(r"depth|layers|blocks|^n$|scale", re.IGNORECASE), 2),
    (re.compile(r"kernel", re.IGNORECASE), 3),
    (re.compile(rf"hidden|^c\d$|(^|_){CHANNELS}$", re.IGNORECASE), 64),
)
OTHER_GUESSES = (4, 1)
SIZE, SIZE_GUESS = re.compile("size|resolution|shape", re.IGNORECASE), [20, 20]  # the map at P5
MOST_WAYS = 10


@dataclass(frozen=True)
class Way:
    supplied: Mapping[str, str]  # parameter -> what it gets from parse_model, in terms of c1, c2 and n
    values: Mapping[str, object] = field(default_factory=dict)  # for the other parameters that need one
    doubtful: tuple[str, ...] = ()  # c1 or c2, if its parameter's name does not say so

    def parameter_for(self, role: str) -> str | None:
        return next((name for name, given in self.supplied.items() if given.startswith(role)), None)

    def arguments(self, parameters: Sequence[Parameter]) -> str:
        return spelt_arguments(parameters, {name: repr(each) for name, each in self.values.items()} | {**self.supplied})

    def call(self, parameters: Sequence[Parameter], settings: Mapping[str, object]) -> Call:
        options = with_defaults([each for each in parameters if each.name not in self.supplied], settings)
        usual = meanings(options)
        with_stride = {}
        if "s" in usual and self.parameter_for("c2"):
            pinned = pinned_names(options, settings, [f"{name}={value!r}" for name, value in self.values.items()])
            values = {usual[name].name: value for name, value in like_conv(usual, pinned).items()}
            strided: dict[str, dict[str, object]] = {"1": {usual["s"].name: 1}, "2": {**values, usual["s"].name: 2}}
            with_stride = {
                stride: replace(self, values={**self.values, **more}).arguments(parameters)
                for stride, more in strided.items()
            }
        return Call(
            arguments=self.arguments(parameters),
            with_stride=with_stride,
            outputs=bool(self.parameter_for("c2")),
            repeats=bool(self.parameter_for("n")),
            doubtful_inputs="c1" in self.doubtful,
            doubtful_outputs="c2" in self.doubtful,
        )


def with_defaults(parameters: Sequence[Parameter], settings: Mapping[str, object]) -> list[Parameter]:
    """Return the parameters as the wrapper has them: the values of `add --set` are their defaults."""
    defaults = {name: ast.parse(repr(value), mode="eval").body for name, value in settings.items()}
    return [replace(each, default=defaults.get(each.name, each.default)) for each in parameters]


def spelt_arguments(parameters: Sequence[Parameter], given: Mapping[str, str]) -> str:
    """Spell the channels by position where they come first, as parse_model does, and all else by keyword."""
    words: list[str] = []
    for index, each in enumerate(parameters):
        if each.name in given:
            is_leading = each.positional and given[each.name] in ("c1", "c2", "n") and len(words) == index
            by_position = is_leading and not any("=" in word for word in words)
            words.append(given[each.name] if by_position else f"{each.name}={given[each.name]}")
    return ", ".join(words)


def propose(file: OwnFile, name: str, settings: Mapping[str, object], stated: Sequence[str]) -> list[Way]:
    """`stated` are the roles that the first parameters have, according to a stock parent or to --slot."""
    everything = with_defaults(file.parameters(name), settings)
    parameters = [each for each in everything if each.name not in settings]
    ways = [*_by_names(parameters, _expansion(file, name), stated), *_as_stated(parameters, stated)]
    completed = [full for way in ways for full in _with_values(way, everything, settings)]
    return [way for index, way in enumerate(completed) if way not in completed[:index]][:MOST_WAYS]


def _by_names(parameters: Sequence[Parameter], expansion: int, stated: Sequence[str]) -> Iterator[Way]:
    options = meanings(parameters).values()
    counts = [each for each in parameters if each not in options and _may_be_a_count(each)]
    named = [each for each in counts if INPUTS.fullmatch(each.name)]
    unnamed = [each for each in counts if each in parameters[:1] and each not in named]
    needed = [each for each in unnamed if each.default is None and not OUTPUTS.fullmatch(each.name)]

    for inputs in (*needed, *named[:2]):
        yield from _with_outputs(inputs, parameters, counts, expansion, stated)
    if not named:
        # Before any number with a default: `groups=8` also runs when it gets the channels.
        yield Way({})
        for inputs in (each for each in counts if each not in needed):
            yield from _with_outputs(inputs, parameters, counts, expansion, stated)
    elif len(named) > 1:
        outputs = {each.name: "c2" for each in counts if OUTPUTS.fullmatch(each.name) and each not in named}
        yield Way({each.name: "c1" for each in (*needed, *named)} | outputs)
    if named and all(each.default for each in counts):  # `dim=1` may be an axis
        yield Way({})


def _with_outputs(
    inputs: Parameter,
    parameters: Sequence[Parameter],
    counts: Sequence[Parameter],
    expansion: int,
    stated: Sequence[str],
) -> Iterator[Way]:
    alone = Way({inputs.name: "c1"}, doubtful=() if INPUTS.fullmatch(inputs.name) else ("c1",))
    named = next((each for each in counts if each != inputs and OUTPUTS.fullmatch(each.name)), None)
    if not named or (named.value is None and "c2" not in stated):
        yield alone
    following = parameters[parameters.index(inputs) + 1 :][:1]
    if not (outputs := named or next((each for each in following if each in counts), None)):
        return
    both = Way({**alone.supplied, outputs.name: "c2"}, doubtful=alone.doubtful if named else (*alone.doubtful, "c2"))
    if repeats := _repeats(parameters[parameters.index(outputs) + 1 :], stated):
        yield replace(both, supplied={**both.supplied, repeats.name: "n"})
    yield both
    if expansion > 1:  # a ResNet block gives so many times its `planes`
        yield replace(both, supplied={**both.supplied, outputs.name: f"c2 // {expansion}"})


def _repeats(later: Sequence[Parameter], stated: Sequence[str]) -> Parameter | None:
    """`n` and `depth` can mean other things, so they count only directly after the channels."""
    if not later:
        return None
    third = later[0]
    is_depth = third.name.lower() == "depth" and (third.default is None or "n" in stated)
    if third.name == "n" or is_depth:
        return third
    numbers = (each for each in later if each.default is None or type(each.value) is int or "n" in stated)
    return next((each for each in numbers if REPEATS.fullmatch(each.name)), None)


def _as_stated(parameters: Sequence[Parameter], roles: Sequence[str]) -> Iterator[Way]:
    if roles and len(parameters) >= len(roles) and all(each.default is None for each in parameters[: len(roles[:2])]):
        yield Way({each.name: role for each, role in zip(parameters, roles, strict=False)})


def _with_values(way: Way, parameters: Sequence[Parameter], settings: Mapping[str, object]) -> Iterator[Way]:
    free = [each for each in parameters if each.name not in way.supplied]
    usual = meanings(free)
    meaning_of = {each.name: meaning for meaning, each in usual.items()}
    needed = [each.name for each in free if each.default is None]
    values = {name: USUAL_VALUES[meaning_of[name]] for name in needed if meaning_of.get(name) in USUAL_VALUES}
    padding = same_size_padding(usual, {meaning_of[name]: value for name, value in values.items()})
    paddings = _paddings(usual, padding) if way.parameter_for("c2") else [{}]
    for name in needed:
        if name not in values and (guesses := [value for pattern, value in GUESSES if pattern.search(name)]):
            values[name] = guesses[0]
    for other in OTHER_GUESSES:
        for each in paddings:
            yield replace(way, values=dict.fromkeys(needed, other) | values | each | {**settings})
    values |= paddings[0]
    if sizes := [name for name in needed if name not in values and SIZE.search(name)]:
        guesses_with_pairs = dict.fromkeys(needed, OTHER_GUESSES[0]) | dict.fromkeys(sizes, SIZE_GUESS)
        yield replace(way, values=guesses_with_pairs | values | {**settings})
    if "s" in usual and usual["s"].name in needed:
        yield replace(way, values=dict.fromkeys(needed, OTHER_GUESSES[0]) | values | {usual["s"].name: 2, **settings})


def _paddings(usual: Mapping[str, Parameter], same_size: int | None) -> list[dict[str, object]]:
    """Try the padding that nn.Conv2d would need, and the class's own default. `yaml` gives it the one that works."""
    if same_size is None or same_size == usual["p"].value:
        return [{}]
    name, own, kernel = usual["p"].name, usual["p"].value, usual["k"].value
    if own is ...:
        return [{name: same_size}]
    applies_dilation_itself = isinstance(kernel, int) and own == kernel // 2
    return [{name: each} for each in ((own, same_size) if applies_dilation_itself else (same_size, own))]


def _may_be_a_count(parameter: Parameter) -> bool:
    is_named = INPUTS.fullmatch(parameter.name) or OUTPUTS.fullmatch(parameter.name)
    if is_named and parameter.value is None:
        return True
    return (parameter.default is None or type(parameter.value) is int) and not NO_CHANNELS.search(parameter.name)


def _expansion(file: OwnFile, name: str) -> int:
    for statement in file.classes[name].body:
        match statement:
            case ast.Assign([ast.Name("expansion")], ast.Constant(int(times))):
                return times
            case ast.AnnAssign(ast.Name("expansion"), _, ast.Constant(int(times))):
                return times
    return 1
