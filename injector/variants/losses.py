"""From `--loss wiou+slide` and its `--set` values to the key in a variant's yaml."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoloinject.catalogue.losses import TERMS, NamedLoss, find_loss, loss_names
from yoloinject.catalogue.names import resolve
from yoloinject.catalogue.spelling import correction, plain
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import command_line
from yoloinject.errors import Refusal
from yoloinject.model.document import Document
from yoloinject.model.losses import lacking_loss, unsuitable_head
from yoloinject.modules.loss.options import KEY, OWN, LossError, accepted_options, read_losses
from yoloinject.variants.own_losses import (
    find_own_loss,
    own_losses,
    own_options,
    own_values,
    switches_left_off,
    try_options,
)
from yoloinject.variants.revision import Revision
from yoloinject.variants.settings import as_yaml, literal


@dataclass(frozen=True)
class ChosenLoss:
    loss: NamedLoss
    options: dict[str, Any]

    @property
    def words(self) -> list[str]:
        """Return what a file's name says of it."""
        return [self.loss.name, *(f"{name}{value}" for name, value in self.options.items())]

    @property
    def written(self) -> str | dict[str, Any]:
        """Return what the yaml says of it."""
        if self.loss.function:
            return {OWN: self.loss.own_name, **self.options}
        return {"name": self.loss.name, **self.options} if self.options else self.loss.name


def find_losses(checkout: Checkout, words: Sequence[str]) -> list[NamedLoss]:
    """Return the losses that some words name: at most one for the boxes, and one for the classes."""
    found: dict[str, NamedLoss] = {}
    for word in words:
        if "," in word:
            raise Refusal(f"--loss {word} is a list", "Join a box loss and a class loss with +, as in wiou+slide.")
        if not (loss := find_own_loss(checkout, word) or find_loss(word)):
            raise _no_such_loss(checkout, word)
        if found.setdefault(loss.kind, loss) != loss:
            mixed = " To mix NWD into another box loss, use --set nwd=0.5." if loss.kind == "box" else ""
            raise Refusal(
                f"{found[loss.kind].name} and {loss.name} are both {TERMS[loss.kind]} losses", f"Choose one.{mixed}"
            )
    return [found[kind] for kind in TERMS if kind in found]


def _no_such_loss(checkout: Checkout, word: str) -> Refusal:
    cause, own = f"there is no loss {word!r}", [loss.name for loss in own_losses(checkout)]
    if name := resolve(word):
        group = name.entry.manifest.group
        part = group if group in ("neck", "head") else "module"
        return Refusal(cause, f"It is a {part}: use --{part} {name.entry.key}.")
    yours = f" Your own losses here are {', '.join(own)}." if own else ""
    if path := next((path for path in (word, f"{word}.py") if Path(path).exists()), None):
        command = command_line("yoloinject", "add", path if "/" in path else f"./{path}")
        return Refusal(cause, f"Run `{command}`, and give --loss the key that it prints.{yours}")
    return Refusal(cause, f"{correction(word, [*loss_names(), *own])} See `yoloinject list losses`.{yours}")


def option_names(checkout: Checkout, loss: NamedLoss) -> Collection[str]:
    return own_options(checkout, loss) if loss.function else accepted_options(loss.name)


def with_settings(checkout: Checkout, loss: NamedLoss, settings: Mapping[str, str]) -> ChosenLoss:
    if loss.function:
        return ChosenLoss(loss, own_values(checkout, loss, settings))
    return ChosenLoss(loss, {**loss.options, **{name: as_yaml(literal(text)) for name, text in settings.items()}})


def replaced_words(document: Document, chosen: Sequence[ChosenLoss]) -> list[list[str]]:
    """Return what a base's name may say of each loss that these replace."""
    before, words = document.config.get(KEY), []
    for each in chosen:
        old = before.get(each.loss.kind) if isinstance(before, dict) else None
        if isinstance(old, dict):
            options = [f"{name}{value}" for name, value in old.items() if name not in ("name", OWN)]
            names = str(old.get(OWN) or old.get("name")).split(".")  # a key, or a function's name
            words += [[name, *options] for name in names]
        elif old:
            words.append([str(old)])
    return words


def set_losses(revision: Revision, chosen: Sequence[ChosenLoss]) -> None:
    """Put losses in the draft. The base keeps a loss of the other kind."""
    graph, draft = revision.graph, revision.draft
    ours = {each.loss.kind: each.written for each in chosen}
    if refusal := lacking_loss(graph.checkout, {KEY: ours}) or unsuitable_head(graph, ours):
        raise refusal

    before = draft.document.config.get(KEY)
    kept = before if isinstance(before, dict) else {}
    value = dict(sorted((kept | ours).items()))
    try:
        read_losses(value)
    except LossError as error:
        raise Refusal(error.cause, error.cure) from error
    for each in chosen:
        loss = each.loss
        if loss.kind in kept:
            revision.notes.append(f"{loss.name} takes the place of the base's {TERMS[loss.kind]} loss and its options.")
        revision.warnings += _own_warnings(revision, each) if loss.function else _namesakes(graph.checkout, loss)
    draft.set_key(KEY, value)


def _own_warnings(revision: Revision, chosen: ChosenLoss) -> list[str]:
    checkout, python = revision.graph.checkout, revision.graph.python
    warnings = switches_left_off(checkout, chosen.loss, chosen.options)
    if chosen.options and revision.trials.verify:
        warnings += try_options(checkout, python, chosen.loss, chosen.options)
    return warnings


def _namesakes(checkout: Checkout, loss: NamedLoss) -> list[str]:
    """Someone who has added wiou.py may mean that by `--loss wiou`."""
    return [
        f"{loss.name} is the catalogue's loss. For your own, give --loss {own.own_name}."
        for own in own_losses(checkout)
        if plain(loss.name) in (plain(own.function), plain(Path(checkout.records[own.key].source).stem))
    ]
