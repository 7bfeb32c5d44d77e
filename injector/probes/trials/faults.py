"""How a trial says what went wrong, and in which row."""

from __future__ import annotations

import traceback
from typing import Any, Callable

from torch import nn


class Fault(Exception):
    """A trial's verdict. `kind` is a key of yoloinject.check.verdicts.VERDICTS."""

    def __init__(self, kind: str, row: int | None, detail: str = "") -> None:
        super().__init__(kind)
        self.kind, self.row, self.detail = kind, row, detail

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "row": self.row, "detail": self.detail}


class Untestable(Exception):
    """The torch at hand cannot make this trial."""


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
