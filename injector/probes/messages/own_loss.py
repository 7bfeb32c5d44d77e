"""The messages of `own_loss`."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from . import Probe


class LossTrial(TypedDict):
    function: str
    term: str  # box or cls
    options: dict[str, object]
    defaults: dict[str, object]  # of those options


class LossRequest(TypedDict):
    rules: str  # the module that has the catalogue's losses, such as nn.modules.injected_loss
    module: str  # the one that has the user's functions
    trials: list[LossTrial]


class Convention(TypedDict):
    """As in modules/loss/conventions.py."""

    box_format: str
    units: str
    similarity: bool
    target_first: bool


class LossAnswer(TypedDict):
    refusal: list[str]  # a cause and a cure, if the function cannot be this loss
    convention: Convention | None
    idle: list[str]  # the options that made no difference


def module_name(package: Path, file: Path) -> str:
    return ".".join(file.relative_to(package).with_suffix("").parts)


OWN_LOSS: Probe[LossRequest, list[LossAnswer]] = Probe("own_loss")
