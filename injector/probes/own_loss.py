"""Try a user's loss functions with the same code that tries them when a model is built."""

from __future__ import annotations

import importlib
from typing import Any

from .messages.own_loss import LossAnswer, LossRequest, LossTrial
from .own_file import ensure_checkout_imports
from .target import load


def main(request: LossRequest) -> list[LossAnswer]:
    ensure_checkout_imports()
    rules, module = load(request["rules"]), load(request["module"])
    return [_answer(rules, module, trial) for trial in request["trials"]]


def _answer(rules: Any, module: Any, trial: LossTrial) -> LossAnswer:
    def examined(options: dict[str, object]) -> Any:
        # A function may keep a running mean in its module.
        return rules.examine(importlib.reload(module), trial["function"], trial["term"], options)

    def is_idle(option: str) -> bool:
        try:
            return bool(examined({**trial["options"], option: trial["defaults"][option]}).results == results)
        except rules.LossError:
            return False

    try:
        convention, results = examined(trial["options"])
    except rules.LossError as error:
        return {"refusal": [error.cause, error.cure], "convention": None, "idle": []}
    changed = [option for option, value in trial["options"].items() if value != trial["defaults"][option]]
    return {
        "refusal": [],
        "convention": {
            "box_format": convention.box_format,
            "units": convention.units,
            "similarity": convention.similarity,
            "target_first": convention.target_first,
        },
        "idle": [option for option in changed if is_idle(option)],
    }
