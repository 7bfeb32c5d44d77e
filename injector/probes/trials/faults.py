"""How a trial says what went wrong, and in which row."""

from __future__ import annotations

import traceback
from typing import Any, Callable

from torch import nn

from ..messages.trials import FaultKind, FoundFault


class Fault(Exception):
    """A trial's verdict, which check/verdicts.py puts into words."""

    def __init__(self, kind: FaultKind, row: int | None, detail: str = "") -> None:
        super().__init__(kind)
        self.kind, self.row, self.detail = kind, row, detail

    def found_by(self, trial: str) -> FoundFault:
        return {"trial": trial, "kind": self.kind, "row": self.row, "detail": self.detail}


class Untestable(Exception):
    """The torch or the checkout at hand cannot make this trial."""


def running_row(error: BaseException) -> int | None:
    """Return the row that was running when an error arose. The parser gives each layer its number as `i`."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    layers = (each for each in owners if isinstance(each, nn.Module) and {"i", "f"} <= vars(each).keys())
    return next((vars(layer)["i"] for layer in layers), None)


def first_failing_row(model: Any, attempt: Callable[[Any], object]) -> int | None:
    """Find the row to blame for an error that arose outside any forward pass."""
    for index, layer in enumerate(model.model):
        try:
            attempt(layer)
        except Exception:
            return index
    return None


def listed(names: list[str]) -> str:
    if len(names) > 3:
        return f"{', '.join(names[:3])} and {len(names) - 3} more"
    return ", ".join(names)
