"""A recipe: a base, and the steps that make a paper's model of it. It is a stored format, written in TOML."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import tomli
import tomli_w

from yoloinject.errors import Refusal, did_you_mean
from yoloinject.variants.request import Changes, split_modules
from yoloinject.variants.settings import parse_settings

FORMAT = 1
MAX_STEPS = 50
WORD_KEYS = ("levels", "neck", "backbone", "head", "module", "loss")
STEP_KEYS = ("name", *WORD_KEYS, "trim-backbone", "replace", "insert", "set", "nc")
PATH_IN_QUOTES = re.compile(
    r'(\b(?:base|module|loss|neck|backbone|head|then|block)\s*=\s*)("[^"\r\n]*"|\'[^\'\r\n]*\')'
)


@dataclass(frozen=True, kw_only=True)
class Step(Changes):
    name: str = ""  # its column in the ablation table


@dataclass(frozen=True)
class Recipe:
    base: str
    steps: tuple[Step, ...]

    @property
    def text(self) -> str:
        """Return the recipe in TOML, with no blank lines."""
        parts = [tomli_w.dumps({"format": FORMAT, "base": self.base})]
        for step in self.steps:
            parts += ["[[step]]\n", tomli_w.dumps(_as_table(step))]
        return "".join(parts)


@contextmanager
def blaming(subject: str, cure: str = "") -> Iterator[None]:
    """Say whose fault a refusal is, if there is anything to say. A `cure` takes the place of its own."""
    try:
        yield
    except Refusal as refusal:
        if not subject:
            raise
        raise Refusal(f"{subject}: {refusal.cause}", cure or refusal.cure) from refusal


def parse_recipe(text: str) -> Recipe:
    try:
        data = tomli.loads(PATH_IN_QUOTES.sub(_with_slashes, text))
    except (tomli.TOMLDecodeError, RecursionError) as error:
        cure = 'Write each line as key = "text", with plain ASCII quotes, and start each step with [[step]].'
        raise Refusal(f"this is not valid TOML: {error}", cure) from error
    version = data.get("format", FORMAT)
    if type(version) is int and version > FORMAT:
        raise Refusal(f"it is written for a later yoloinject (format {version})", "Upgrade yoloinject.")
    if version != FORMAT:
        raise Refusal(f"format cannot be {version!r}", f"Write format = {FORMAT}, or leave it out.")
    if stray := next((key for key in data if key in STEP_KEYS), None):
        raise Refusal(f"`{stray}` is not inside a step", "Put it below a [[step]] line.")
    _check_keys(data, ("format", "base", "step"))
    base, tables = data.get("base"), data.get("step")
    if not isinstance(base, str) or not base.strip():
        raise Refusal("it names no base", 'Start the file with a line such as base = "yolo11n".')
    if not isinstance(tables, list) or not tables or not all(isinstance(table, dict) for table in tables):
        raise Refusal("it has no list of steps", "Start each step with [[step]], in double brackets.")
    if len(tables) > MAX_STEPS:
        raise Refusal(f"it has {len(tables)} steps", f"Use at most {MAX_STEPS}.")
    steps = []
    for number, table in enumerate(tables, start=1):
        with blaming(f"step {number} ({table['name']})" if "name" in table else f"step {number}"):
            steps.append(_step(table))
    return Recipe(base.strip(), tuple(steps))


def _with_slashes(found: re.Match[str]) -> str:
    """To TOML, "blocks\\new.py" holds a line break. People mean a Windows path, whether or not they double the sign."""
    key, quote, path = found[1], found[2][0], found[2][1:]
    share = "/" if path.startswith("\\\\") else ""
    return key + quote + share + re.sub(r"\\\\+|\\(?!u[0-9A-Fa-f]{4})", "/", path)


def _step(table: dict[str, Any]) -> Step:
    table = {"trim-backbone" if key == "trim_backbone" else key: value for key, value in table.items()}
    if "base" in table:
        raise Refusal("a step has no `base`: it starts from the step before", "Put that line at the top of the file.")
    _check_keys(table, STEP_KEYS)
    words = {key: _word(key, table[key]) for key in ("name", *WORD_KEYS) if key in table}
    trim, nc = table.get("trim-backbone", False), table.get("nc")
    if not isinstance(trim, bool):
        raise Refusal(f"`trim-backbone` cannot be {trim!r}", "Write true or false, without quotes.")
    if nc is not None and (type(nc) is not int or nc < 1):
        raise Refusal(f"`nc` cannot be {nc!r}", "Give the number of classes, without quotes.")
    step = Step(
        name=words.get("name", ""),
        levels=words.get("levels"),
        trim_backbone=trim,
        neck=words.get("neck"),
        backbone=words.get("backbone"),
        head=words.get("head"),
        modules=split_modules(words.get("module", "")),
        replace=_places("replace", table.get("replace", [])),
        insert=_places("insert", table.get("insert", [])),
        losses=split_modules(words.get("loss", "")),
        settings=_settings(table.get("set", {})),
        nc=nc,
    )
    if (step.replace or step.insert) and not step.modules:
        raise Refusal(
            f"`{'replace' if step.replace else 'insert'}` needs a `module`", 'Add a line such as module = "cot".'
        )
    if not (step.has_whole_parts or step.modules or step.losses or step.nc):
        raise Refusal("it changes nothing", f"Give it one of {', '.join(WORD_KEYS)}.")
    return step


def _check_keys(table: Mapping[str, Any], known: tuple[str, ...]) -> None:
    if unknown := [key for key in table if key not in known]:
        hint = did_you_mean(unknown[0], known) or f"The keys are {', '.join(known)}."
        raise Refusal(f"there is no key {unknown[0]!r}", hint)


def _word(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or not value.strip().isprintable():
        several = " Join several with +, or give each its own step." if key in ("module", "loss") else ""
        raise Refusal(f"`{key}` cannot be {value!r}", f"Give one line of text, in quotes.{several}")
    return value.strip()


def _places(key: str, value: Any) -> tuple[str, ...]:
    places = value if isinstance(value, list) else [value]
    if not all(type(place) in (str, int) for place in places):
        raise Refusal(f"`{key}` cannot be {value!r}", 'Write it like replace = "P4,P5" or insert = "before:SPPF".')
    return tuple(map(str, places))


def _settings(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        texts = value if isinstance(value, list) else [value]
        if not all(isinstance(text, str) for text in texts):
            raise Refusal(f"`set` cannot be {value!r}", "Write it like set = { reduction = 8 }.")
        return parse_settings(texts)
    settings: dict[str, str] = {}
    for name, given in value.items():
        if isinstance(given, dict):  # TOML makes a table of wiou.inner
            settings |= {f"{name}.{option}": str(each) for option, each in given.items()}
        else:
            settings[name] = str(given)
    return settings


def _as_table(step: Step) -> dict[str, Any]:
    """Write several values as one text where that means the same, since a list would take many lines."""
    settings = [f"{name}={text}" for name, text in step.settings.items()]
    table = {
        "name": step.name,
        "levels": step.levels,
        "trim-backbone": step.trim_backbone,
        "neck": step.neck,
        "backbone": step.backbone,
        "head": step.head,
        "module": "+".join(step.modules),
        "replace": _joined(step.replace),
        "insert": _joined(step.insert),
        "loss": "+".join(step.losses),
        "set": ", ".join(settings),
        "nc": step.nc,
    }
    return {key: value for key, value in table.items() if value}


def _joined(places: tuple[str, ...]) -> str | list[str]:
    """After neck:P3, a bare P4 would have two meanings."""
    return list(places) if len({":" in place for place in places}) > 1 else ",".join(places)
