"""What the catalogue says of each loss, and the names that papers give them."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
import tomli

from yoloinject import modules
from yoloinject.catalogue.spelling import plain
from yoloinject.modules.loss.options import BOX_LOSSES, CLASS_LOSSES, MODIFIERS

LOSSES = "loss"  # one entry holds every loss
TERMS = {"box": "box", "cls": "class"}  # what messages call each kind of loss
Kind = Literal["box", "cls"]


class Page(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    title: str
    summary: str
    formula: list[str]  # line by line
    paper: str
    link: str
    errors: list[str] = []  # those in circulation
    advice: list[str] = []
    options: dict[str, str] = {}  # each with its help


class LossPage(Page, frozen=True, kw_only=True):
    names: dict[str, dict[str, int]] = {}  # papers' names, each with the options that it implies


class ModifierPage(Page, frozen=True, kw_only=True):
    help: str
    prefixes: list[str]


class Pages(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    symbols: dict[Kind, str]  # what the formulas' letters mean
    box: dict[str, LossPage]
    cls: dict[str, LossPage]
    modifiers: dict[str, ModifierPage]

    @property
    def losses(self) -> dict[str, LossPage]:
        return self.box | self.cls


@dataclass(frozen=True)
class NamedLoss:
    kind: Kind
    name: str
    options: dict[str, Any]  # those that the spelling implies
    key: str = LOSSES  # of the injected file that has it
    function: str = ""  # only for the user's own

    @property
    def own_name(self) -> str:
        """Return what a yaml calls the user's own loss."""
        return f"{self.key}.{self.function}"


@cache
def loss_pages() -> Pages:
    path = Path(modules.__file__).parent / LOSSES / "losses.toml"
    return msgspec.convert(tomli.loads(path.read_text(encoding="utf-8")), Pages)


def loss_names() -> list[str]:
    return [*BOX_LOSSES, *CLASS_LOSSES]


def kind_of(name: str) -> Kind:
    return "box" if name in BOX_LOSSES else "cls"


def find_loss(word: str) -> NamedLoss | None:
    """Return the loss that a name such as WIoUv3 or Inner-MPDIoU means.

    Whether its modifiers may go with it is for `read_losses` to say, which gives the reason.
    """
    loss = _read(_plain(word), ())
    if loss and loss.name == "iou" and "wise" in loss.options:  # Wise-Inner-IoU is Inner-Wise-IoU
        return NamedLoss("box", "wiou", {name: value for name, value in loss.options.items() if name != "wise"})
    return loss


def find_modifier(word: str) -> str | None:
    return next((modifier for modifier in MODIFIERS if _plain(word) == modifier), None)


def _read(word: str, modifiers: tuple[str, ...]) -> NamedLoss | None:
    """Read a plain name, whose prefixes so far stood for `modifiers`. A whole name wins over a prefix."""
    for name, page in loss_pages().losses.items():
        for spelling, implied in {name: {}, **page.names}.items():
            if word == _plain(spelling) and (name in BOX_LOSSES or not modifiers):
                usual = {modifier: rule.default for modifier, rule in MODIFIERS.items() if modifier in modifiers}
                return NamedLoss(kind_of(name), name, deepcopy(implied | usual))
    for modifier, about in loss_pages().modifiers.items():
        for prefix in map(_plain, about.prefixes):
            is_next = word.startswith(prefix) and modifier not in modifiers
            if is_next and (loss := _read(word.removeprefix(prefix), (*modifiers, modifier))):
                return loss
    return None


def _plain(word: str) -> str:
    return plain(word).removesuffix("loss")
