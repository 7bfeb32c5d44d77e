"""Build some of a recipe's steps in a checkout that `apply` has prepared, as an ablation study does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from yoloinject.catalogue.entries import with_needs
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import load_model
from yoloinject.plan.adding import plan_add
from yoloinject.recipes.conflicts import ensure_steps_add_up
from yoloinject.recipes.needs import find_needs
from yoloinject.recipes.reading import load_recipe
from yoloinject.variants.make import Variant, make_from_recipe
from yoloinject.variants.recipe import Recipe, Step, blaming


def load_applied(checkout: Checkout, python: Path, path: Path) -> Recipe:
    """Read a recipe, and refuse unless the checkout holds all that it needs, as the user's files are now."""
    recipe = load_recipe(checkout, path)
    with blaming(shown(path)):
        needs = find_needs(checkout, recipe, python, run=False)
    cure = f"Run `{command_line('yoloinject', 'apply', shown(path))}` first."
    for entry in with_needs(needs.entries):
        if entry.key not in checkout.records:
            raise Refusal(f"{shown(path)} needs {entry.key}, which is not injected in {shown(checkout.package)}", cure)
        if not entry.bundled and not entry.stored and plan_add(checkout, [entry]).changes:
            raise Refusal(f"{shown(entry.path)} has changed since it was injected", cure)
    with blaming(shown(path)):
        ensure_steps_add_up(needs.recipe, Graph(checkout, load_model(checkout, recipe.base), python))
    return needs.recipe


def build(checkout: Checkout, python: Path, recipe: Recipe, steps: Sequence[Step], name: str | None = None) -> Variant:
    """Return the model of one or more of the steps of a recipe from `load_applied`. Nothing is written."""
    return make_from_recipe(checkout, replace(recipe, steps=tuple(steps)), python, name)
