"""From `--loss wiou+slide` and its `--set` values to the key in a variant's yaml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from yoloinject.catalogue.losses import LOSSES, TERMS, NamedLoss, find_loss, loss_names
from yoloinject.catalogue.names import resolve
from yoloinject.catalogue.spelling import correction
from yoloinject.checkout.records import CATALOGUE
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.document import Document
from yoloinject.model.draft import Draft
from yoloinject.model.graph import Graph
from yoloinject.model.losses import unsuitable_head
from yoloinject.modules.loss.options import KEY, LossError, read_losses
from yoloinject.variants.settings import as_yaml, literal


@dataclass(frozen=True)
class ChosenLoss:
    loss: NamedLoss
    settings: Mapping[str, str]

    @property
    def words(self) -> list[str]:
        """Return what a file's name says of it."""
        return [self.loss.name, *(f"{name}{value}" for name, value in self.options.items())]

    @property
    def options(self) -> dict[str, Any]:
        return {**self.loss.options, **{name: as_yaml(literal(text)) for name, text in self.settings.items()}}


def find_losses(words: Sequence[str]) -> list[NamedLoss]:
    """Return the losses that some words name: at most one for the boxes, and one for the classes."""
    found: dict[str, NamedLoss] = {}
    for word in words:
        if "," in word:
            raise Refusal(f"--loss {word} is a list", "Join a box loss and a class loss with +, as in wiou+slide.")
        if not (loss := find_loss(word)):
            if name := resolve(word):
                group = name.entry.manifest.group
                part = group if group in ("neck", "head") else "module"
                raise Refusal(f"there is no loss {word!r}", f"It is a {part}: use --{part} {name.entry.key}.")
            raise Refusal(
                f"there is no loss {word!r}", f"{correction(word, loss_names())} See `yoloinject list losses`."
            )
        if found.setdefault(loss.kind, loss) != loss:
            mixed = " To mix NWD into another box loss, use --set nwd=0.5." if loss.kind == "box" else ""
            raise Refusal(
                f"{found[loss.kind].name} and {loss.name} are both {TERMS[loss.kind]} losses", f"Choose one.{mixed}"
            )
    return [found[kind] for kind in TERMS if kind in found]


def replaced_words(document: Document, chosen: Sequence[ChosenLoss]) -> list[list[str]]:
    """Return what a base's name may say of each loss that these take the place of."""
    before, words = document.config.get(KEY), []
    for each in chosen:
        old = before.get(each.loss.kind) if isinstance(before, dict) else None
        if isinstance(old, dict):
            words.append([f"{'' if name == 'name' else name}{value}" for name, value in old.items()])
        elif old:
            words.append([str(old)])
    return words


def set_losses(graph: Graph, draft: Draft, chosen: Sequence[ChosenLoss]) -> list[str]:
    """Put losses in a draft, and return what the user should know. The base keeps a loss of the other kind."""
    checkout, notes = graph.checkout, []
    trace = checkout.traces.get(LOSSES)
    if not trace or trace.source != CATALOGUE:
        cure = f"Run `yoloinject add {chosen[0].loss.name}` first."
        raise Refusal(f"the losses are not injected in {shown(checkout.package)}", cure)
    if refusal := unsuitable_head(graph, [each.loss.kind for each in chosen]):
        raise refusal

    before = draft.document.config.get(KEY)
    value = dict(before) if isinstance(before, dict) else {}
    for each in chosen:
        kind = each.loss.kind
        if kind in value:
            notes.append(f"{each.loss.name} takes the place of the base's {TERMS[kind]} loss, and of its options.")
        value[kind] = {"name": each.loss.name, **each.options} if each.options else each.loss.name
    try:
        read_losses(value)
    except LossError as error:
        raise Refusal(error.cause, error.cure) from error
    draft.set_key(KEY, dict(sorted(value.items())))
    return notes
