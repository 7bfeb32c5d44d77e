"""The models of a study: those that a sweep writes, and those that are named."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.lookup import Model, load_model
from yoloinject.variants.make import Request, make_variant, split_modules


@dataclass(frozen=True)
class Sweep:
    base: str | None
    modules: Sequence[str]  # as typed: cot,sa,cot+sa
    replace: Sequence[str]
    insert: Sequence[str]
    settings: Mapping[str, str]

    def requests(self) -> Iterator[Request]:
        """Pair each module with each placement. With no placement, a module goes where it recommends."""
        if not (self.modules or self.replace or self.insert or self.settings):
            return
        if not self.base:
            raise Refusal("a sweep needs a model to start from", "Name it with --base, such as --base yolo11n.")
        choices = [choice for text in self.modules for choice in text.split(",") if choice.strip()]
        placements: list[tuple[tuple[str, ...], tuple[str, ...]]] = [((places,), ()) for places in self.replace]
        placements += [((), (places,)) for places in self.insert]
        for choice in choices or [""]:
            modules = split_modules(choice)
            for replace, insert in placements or [((), ())]:
                yield Request(self.base, modules, replace, insert, self.settings)


def line_up(checkout: Checkout, words: Sequence[str], sweep: Sweep, python: Path) -> tuple[dict[str, Model], list[str]]:
    """Return the models by name, the baseline first; and what a reader of the report must know about them."""
    if checkpoint := next((word for word in words if word.lower().endswith(".pt")), None):
        raise Refusal(f"{checkpoint} is a checkpoint", "Name the models by their yamls, and the weights with --from.")
    found = [load_model(checkout, sweep.base)] if sweep.base else []
    notes = []
    for request in sweep.requests():
        variant = make_variant(checkout, request, python)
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
        if same := next((other for other in models.values() if other.config == model.config), None):
            notes.append(f"{model.name} is the same model as {same.name}.")
        models[model.name.casefold()] = model
    if len(models) < 2:
        raise Refusal("compare needs a baseline and at least one other model", "Name two, or give --base and --module.")
    return {model.name: model for model in models.values()}, list(dict.fromkeys(notes))
