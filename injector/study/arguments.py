"""The `key=value` arguments that go to ultralytics' trainer."""

import ast
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from yoloinject.errors import Refusal
from yoloinject.probes.messages.training import Arguments

PAIR = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
WORDS = {"none": None, "true": True, "false": False}
LEAST_STRIDE = 32

# Arguments that the study sets for each run, and what to do instead.
RESERVED = {
    "model": "Name the models without a key.",
    "data": "Use --data.",
    "seed": "Use --seeds.",
    "device": "Use --device.",
    "split": "Use --split.",
    "pretrained": "Runs start from scratch unless you use --from.",
    "resume": "Run the same command again to finish a study.",
    "cfg": "Give its settings as key=value, so that the study records them.",
    **dict.fromkeys(("project", "name", "exist_ok", "save_dir"), "Use --out."),
    **dict.fromkeys(("task", "mode"), "Leave it out."),
}
# Arguments that may differ among the runs of one study.
INCIDENTAL = {"plots", "verbose", "save_period", "workers"}


def split_words(words: Iterable[str]) -> tuple[list[str], Arguments]:
    """Separate the models from the trainer's arguments, which are read as the `yolo` command reads them."""
    models, arguments = [], {}
    for word in words:
        pair = PAIR.fullmatch(word)
        if pair and not Path(word).is_file():
            arguments[pair[1]] = _value(pair[1], pair[2].strip())
        else:
            models.append(word)
    return models, arguments


def checked(arguments: Mapping[str, object]) -> Arguments:
    """Return the arguments in the form in which a study stores them."""
    stored = {}
    for key, value in arguments.items():
        if key in RESERVED:
            raise Refusal(f"{key}= is not passed to the trainer in a study", RESERVED[key])
        try:
            stored[key] = json.loads(json.dumps(value, default=os.fspath))
        except (TypeError, ValueError):
            cure = "Give a number, a text, a path or a list of them."
            raise Refusal(f"a study cannot record {key}={value!r}", cure) from None
    epochs = stored.get("epochs", 1)
    if type(epochs) is not int or epochs < 1:
        raise Refusal(f"epochs={epochs} is not a number of epochs", "Give a whole number from 1 up.")
    imgsz = stored.get("imgsz", LEAST_STRIDE)
    sides = imgsz if isinstance(imgsz, list) else [imgsz]
    if not sides or any(type(side) is not int or side < 1 for side in sides):
        raise Refusal(f"imgsz={imgsz} is not an image size", "Give one whole number, such as imgsz=640.")
    return stored


def trained_size(imgsz: int | list[int], stride: int = LEAST_STRIDE) -> int:
    """As the trainer does, take the longer side and round it up to a multiple of the model's largest stride."""
    side = max(imgsz) if isinstance(imgsz, list) else imgsz
    step = max(stride, LEAST_STRIDE)
    return math.ceil(side / step) * step


def deciding(arguments: Arguments) -> Arguments:
    """Keep the arguments on which all the runs of a study must agree."""
    return {key: value for key, value in arguments.items() if key not in RESERVED and key not in INCIDENTAL}


def _value(key: str, text: str) -> object:
    if not text:
        raise Refusal(f"{key}= has no value", "Write key=value, with no spaces.")
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    try:
        return json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError):
        return text
