"""The `key=value` words that go to ultralytics' trainer."""

import ast
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from yoloinject.errors import Refusal

PAIR = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
WORDS = {"none": None, "true": True, "false": False}

# Arguments that the study sets for each run, and what to do instead.
RESERVED = {
    "model": "Name the models without a key",
    "data": "Use --data",
    "seed": "Use --seeds",
    "device": "Use --device",
    "split": "Use --split",
    "pretrained": "Runs start from scratch unless you use --from",
    "resume": "Run the same command again to finish a study",
    "cfg": "Give its settings as key=value, so that the study records them",
    **dict.fromkeys(("project", "name", "exist_ok", "save_dir"), "Use --out"),
    **dict.fromkeys(("task", "mode"), "Leave it out"),
}
# Arguments that may differ among the runs of one study.
INCIDENTAL = {"plots", "verbose", "save_period", "workers"}


def split_words(words: Iterable[str]) -> tuple[list[str], dict[str, Any]]:
    """Separate the models from the trainer's arguments."""
    models, arguments = [], {}
    for word in words:
        if (pair := PAIR.fullmatch(word)) and not Path(word).is_file():
            arguments[pair[1]] = _value(pair[1], pair[2].strip())
        else:
            models.append(word)
    return models, arguments


def deciding(arguments: dict[str, Any]) -> dict[str, Any]:
    """Keep the arguments on which all the runs of a study must agree."""
    return {key: value for key, value in arguments.items() if key not in RESERVED and key not in INCIDENTAL}


def _value(key: str, text: str) -> Any:
    if key in RESERVED:
        raise Refusal(f"{key}= is not passed to the trainer in a study", f"{RESERVED[key]}.")
    if not text:
        raise Refusal(f"{key}= has no value", "Write key=value, with no spaces.")
    try:
        value = WORDS[text.lower()] if text.lower() in WORDS else json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError):
        value = text
    if key == "batch" and not (isinstance(value, int) and value >= 1):
        raise Refusal(
            f"batch={text} would not give every model the same batch", "Give a whole number, such as batch=16."
        )
    if key == "epochs" and not (isinstance(value, int) and value >= 1):
        raise Refusal(f"epochs={text} is not a number of epochs", "Give a whole number from 1 up.")
    return value
