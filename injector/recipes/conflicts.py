"""Refuse a recipe in which one step undoes another. Its table would have a check mark for what the model lacks."""

from collections.abc import Iterator
from itertools import combinations

from yoloinject.catalogue.losses import TERMS
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.anatomy import anatomy_of
from yoloinject.model.graph import Graph
from yoloinject.variants.levels.choice import parse_levels
from yoloinject.variants.losses import find_losses, option_names
from yoloinject.variants.recipe import Recipe, Step, blaming


def ensure_steps_add_up(recipe: Recipe, base: Graph) -> None:
    for step in recipe.steps:
        with blaming(f"step {step.name}"):
            find_losses(base.checkout, step.losses)
            parse_levels(step.levels or "P3")
    for first, second in combinations(recipe.steps, 2):
        if undone := next(_undone(first, second, base), None):
            raise Refusal(
                f"step {second.name} undoes the {undone} of step {first.name}",
                "Keep one of them. To compare the two, write a recipe for each.",
            )
        earlier, later = (_loss_options(base.checkout, step) for step in (first, second))
        for name in earlier.keys() & later.keys():
            if dropped := earlier[name] - later[name]:
                raise Refusal(
                    f"step {second.name} undoes the `{min(dropped)}` of step {first.name}, since it names {name} again",
                    f"Give `{min(dropped)}` in the `set` of step {second.name} too.",
                )


def _loss_options(checkout: Checkout, step: Step) -> dict[str, set[str]]:
    """Return the options that a step gives each of its losses. A loss keeps none from an earlier step."""
    found = {}
    for loss in find_losses(checkout, step.losses):
        written = (setting.rpartition(".") for setting in step.settings)
        names = {name for whose, _, name in written if whose.lower() in ("", loss.name.lower())}
        found[loss.name] = {*loss.options, *names.intersection(option_names(checkout, loss))}
    return found


def _undone(first: Step, second: Step, base: Graph) -> Iterator[str]:
    for kind in ("neck", "backbone"):
        words = {getattr(first, kind), getattr(second, kind)}
        if None not in words and len({word.lower() for word in words}) > 1:
            yield kind
    earlier = {loss.kind: (loss.key, loss.name) for loss in find_losses(base.checkout, first.losses)}
    for loss in find_losses(base.checkout, second.losses):
        if loss.kind in earlier and earlier[loss.kind] != (loss.key, loss.name):
            yield f"{TERMS[loss.kind]} loss"
    if first.levels and second.levels:
        stock = set(anatomy_of(base).levels)
        before, after = set(parse_levels(first.levels)), set(parse_levels(second.levels))
        if not before - stock <= after or (stock - before) & after:
            yield "levels"
