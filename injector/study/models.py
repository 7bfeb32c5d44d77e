"""The models of a study: those that a sweep writes, and those that are named."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.lookup import Model, load_model
from yoloinject.model.losses import loss_line
from yoloinject.modules.loss.options import KEY, LossError, read_losses
from yoloinject.probes.messages import Config
from yoloinject.variants.losses import find_losses
from yoloinject.variants.make import make_variant
from yoloinject.variants.request import Request, split_modules
from yoloinject.variants.settings import UnknownOption


@dataclass(frozen=True)
class Sweep:
    base: str | None
    modules: Sequence[str]  # as typed: cot,sa,cot+sa
    replace: Sequence[str]
    insert: Sequence[str]
    settings: Mapping[str, str]
    losses: Sequence[str] = ()  # as typed: ciou,wiou,wiou+slide

    def requests(self) -> Iterator[Request]:
        """Pair each module with each placement and each loss. With no placement, a module goes where it recommends."""
        if not (self.modules or self.replace or self.insert or self.settings or self.losses):
            return
        if not self.base:
            raise Refusal("a sweep needs a model to start from", "Name it with --base, such as --base yolo11n.")
        placements: list[tuple[tuple[str, ...], tuple[str, ...]]] = [((places,), ()) for places in self.replace]
        placements += [((), (places,)) for places in self.insert]
        choices = list(product(_choices(self.modules), placements or [((), ())], _choices(self.losses)))
        everywhere = {name for modules, _, losses in choices for name in _part_names(modules, losses)}
        for modules, (replace, insert), losses in choices:
            # `--set wiou.version=1` is only for the variants that have wiou.
            others = everywhere - _part_names(modules, losses)
            settings = {
                name: text for name, text in self.settings.items() if name.rpartition(".")[0].lower() not in others
            }
            yield Request(self.base, modules=modules, replace=replace, insert=insert, settings=settings, losses=losses)


def _choices(texts: Sequence[str]) -> list[tuple[str, ...]]:
    return [split_modules(choice) for text in texts for choice in text.split(",") if choice.strip()] or [()]


def _part_names(modules: Sequence[str], losses: Sequence[str]) -> set[str]:
    return {*map(str.lower, modules), *(loss.name for loss in find_losses(losses))}


def line_up(checkout: Checkout, words: Sequence[str], sweep: Sweep, python: Path) -> tuple[dict[str, Model], list[str]]:
    """Return the models by name, the baseline first; and what a reader of the report must know about them."""
    if checkpoint := next((word for word in words if word.lower().endswith(".pt")), None):
        raise Refusal(f"{checkpoint} is a checkpoint", "Name the models by their yamls, and the weights with --from.")
    found = [load_model(checkout, sweep.base)] if sweep.base else []
    notes = []
    asked: dict[str, Request] = {}
    for request in sweep.requests():
        try:
            variant = make_variant(checkout, request, python)
        except UnknownOption as unknown:
            cure = (
                f"{unknown.cure} To set it for only some of the variants, say whose it is, as in --set wiou.version=1."
            )
            raise Refusal(unknown.cause, cure) from unknown
        other = asked.setdefault(variant.name, request)
        if find_losses(other.losses) != find_losses(request.losses):
            raise Refusal(
                f"with these settings, {'+'.join(other.losses)} and {'+'.join(request.losses)} are the same model",
                "Write each variant with `yoloinject yaml`, and name the files.",
            )
        found.append(variant.model)
        notes += [f"{variant.model.name}: {note}" for note in (*variant.warnings, *variant.notes)]
    found += [load_model(checkout, word) for word in words]

    models: dict[str, Model] = {}  # by their folded names, since folders on Windows ignore letter case
    for model in found:
        if ignored := model.ignored_scale:
            raise Refusal(f"{model.name}: {ignored.cause}", ignored.cure)
        if namesake := models.get(model.name.casefold()):
            if namesake.config != model.config:
                raise Refusal(f"two different models are called {model.name}", "Rename one of the files.")
            continue
        if same := next((other for other in models.values() if _is_same(other, model)), None):
            notes.append(f"{model.name} is the same model as {same.name}.")
        models[model.name.casefold()] = model
    if len(models) < 2:
        raise Refusal(
            "compare needs a baseline and at least one other model", "Name two, or give --base with --module or --loss."
        )
    notes += _loss_notes(list(models.values()))
    return {model.name: model for model in models.values()}, list(dict.fromkeys(notes))


def _is_same(first: Model, second: Model) -> bool:
    """An option that is set to its default makes no other loss."""

    def filled(model: Model) -> Config:
        with contextlib.suppress(LossError, KeyError):  # `check` will say what is wrong with the key
            return model.config | {KEY: read_losses(model.config[KEY])}
        return model.config

    return filled(first) == filled(second)


def _loss_notes(models: Sequence[Model]) -> list[str]:
    lines = {model.name: loss_line(model.document) for model in models}
    notes = [f"{name}: {line}" for name, line in lines.items() if line]
    if len(set(lines.values())) > 1:
        notes.append(
            "The models have different losses, so their curves of training loss cannot be compared. Go by mAP."
        )
    return notes
