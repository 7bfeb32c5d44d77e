"""Find out whether the recipe in a variant's header still gives that variant."""

import contextlib
import re
from dataclasses import dataclass, replace

from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.header import WHOLE_HEADER
from yoloinject.model.lookup import Model, find_named
from yoloinject.variants.recipe import Recipe, Step, parse_recipe
from yoloinject.variants.revision import Revision
from yoloinject.variants.steps import Blame, take_steps

SCALE_IN_NAME = re.compile(r"(?<=\d)[nsmlx](?=(?:[-_.][^/]*)?$)")


@dataclass(frozen=True)
class Replay:
    recipe: Recipe
    start: Graph
    has_own_comments: bool  # the variant's text has more, or less, than the recipe writes


def recipe_of(variant: Graph) -> Recipe | None:
    """Return the recipe that gives a variant. Its steps are taken again only if the file has changed."""
    if variant.model.is_as_written:
        return _in_header(variant.model)
    replay = replayed(variant)
    return replay.recipe if replay else None


def replayed(variant: Graph) -> Replay | None:
    """People copy a variant to another scale and change its `nc`. The recipe follows both, and no other edit."""
    model = variant.model
    if not (recipe := _in_header(model)):
        return None
    recipe = replace(recipe, base=SCALE_IN_NAME.sub(model.scale or r"\g<0>", recipe.base, count=1))
    if not (start := find_named(variant.checkout, model, recipe.base)):
        return None
    revision, count = Revision(Graph(variant.checkout, start, variant.python)), model.config.get("nc")
    revision.earlier_backbone = model.config["backbone"][0][3]
    try:
        take_steps(revision, [(step, Blame()) for step in recipe.steps])
        if isinstance(count, int) and count != revision.graph.model.config.get("nc"):
            recipe = replace(recipe, steps=(*recipe.steps, Step(nc=count)))
            take_steps(revision, [(recipe.steps[-1], Blame())])
    except Refusal:
        return None
    rebuilt = revision.graph.model
    return (
        Replay(recipe, revision.base, _comments(rebuilt) != _comments(model))
        if rebuilt.digest == model.digest
        else None
    )


def _in_header(model: Model) -> Recipe | None:
    with contextlib.suppress(Refusal):  # to ultralytics it is only a comment
        return parse_recipe(model.header.recipe)
    return None


def _comments(model: Model) -> set[bytes]:
    return {each.strip() for each in re.findall(rb"#.*", WHOLE_HEADER.sub(b"", model.document.data))}
