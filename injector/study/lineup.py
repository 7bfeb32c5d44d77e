"""The models of a study: those that a sweep writes, and those that are named."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import warn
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


def line_up(checkout: Checkout, words: Sequence[str], sweep: Sweep, python: Path) -> dict[str, Model]:
    """Return the models by name, the baseline first."""
    if checkpoint := next((word for word in words if word.lower().endswith(".pt")), None):
        raise Refusal(f"{checkpoint} is a checkpoint", "Name the models by their yamls, and the weights with --from.")
    found = [load_model(checkout, sweep.base)] if sweep.base else []
    found += [make_variant(checkout, request, python).model for request in sweep.requests()]
    found += [load_model(checkout, word) for word in words]

    models: dict[str, Model] = {}
    for model in found:
        if model.document.scales and (stated := model.document.config.get("scale")) not in (None, "", model.scale):
            raise Refusal(
                f"{model.name} says `scale: {stated}`, but ultralytics goes by the file's name and builds scale "
                f"{model.scale}",
                f"Put the letter in the name, as in yolo11{stated}-mine.yaml, or drop the key.",
            )
        # Names become folders, and on Windows those ignore letter case.
        namesake = models.setdefault(model.name.casefold(), model)
        if namesake.config != model.config:
            raise Refusal(f"two different models are called {model.name}", "Rename one of the files.")
        twin = next(other for other in models.values() if other.config == model.config)
        if namesake is model and twin is not model:
            warn(f"{model.name} is the same model as {twin.name}.")
    if len(models) < 2:
        raise Refusal("compare needs a baseline and at least one other model", "Name two, or give --base and --module.")
    return {model.name: model for model in models.values()}
