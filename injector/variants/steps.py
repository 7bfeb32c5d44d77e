"""Take a model through a recipe's steps.

Whole parts go in first, whichever step names them. So a neck follows levels that a later step adds, and a module stays
at its places: it is neither copied to a new level nor lost with the old neck.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from yoloinject.catalogue.names import resolve
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import injected_meaning
from yoloinject.errors import Refusal
from yoloinject.variants.class_count import set_class_count
from yoloinject.variants.fitting import Fitter
from yoloinject.variants.levels.choice import parse_levels
from yoloinject.variants.losses import ChosenLoss, find_losses, option_names, set_losses, with_settings
from yoloinject.variants.module_words import find_module
from yoloinject.variants.naming import place_words
from yoloinject.variants.own_backbones import find_backbone
from yoloinject.variants.own_classes import chosen_manifest
from yoloinject.variants.parts import closing_parts, whole_parts
from yoloinject.variants.placement import Placement
from yoloinject.variants.policy import Place, parse_policy, select
from yoloinject.variants.positioning import place_modules
from yoloinject.variants.provenance import note_own_namesakes
from yoloinject.variants.recipe import Step, blaming
from yoloinject.variants.request import Changes
from yoloinject.variants.revision import Revision
from yoloinject.variants.row_numbers import followed
from yoloinject.variants.settings import share_out


class Blame(NamedTuple):
    """How a refusal speaks of a step. A lone step needs no words."""

    subject: str = ""
    cure: str = ""


@dataclass(frozen=True)
class Taken:
    """What one step came to."""

    step: Step  # as it gives the same model again, whatever is recommended later
    names: list[str]  # of its parts, modules and losses
    words: list[str]  # for the file's name
    places: list[Place]
    losses: list[ChosenLoss]


@dataclass(frozen=True)
class _Ready:
    """A step whose words have been looked up."""

    step: Step
    blame: Blame
    places: list[Place]
    parts: list[str]
    modules: list[tuple[str, str | None]]
    losses: list[ChosenLoss]
    shares: Mapping[str, Mapping[str, str]]  # the settings of each part and module


def take_steps(revision: Revision, steps: Sequence[tuple[Step, Blame]]) -> list[Taken]:
    ready: list[_Ready] = []
    for step, blame in steps:
        with blaming(*blame):
            step = _with_earlier_levels(revision, step, [each.step for each in ready])
            ready.append(_looked_up(revision.base.checkout, step, blame))
        revision.notes += _other_names(revision.base.checkout, step)
    taken = _take(revision, ready, _models_for_numbers(revision, ready))
    note_own_namesakes(revision.base.checkout, revision.draft)
    revision.commit()
    return taken


def _with_earlier_levels(revision: Revision, step: Step, earlier: Sequence[Step]) -> Step:
    """--levels and --trim-backbone go together, though two steps may give them."""
    last = next((each for each in reversed(earlier) if each.levels), None)
    if last and step.trim_backbone and not step.levels:
        return replace(step, levels=last.levels)
    if not last and step.levels and any(each.trim_backbone for each in earlier):
        return replace(step, trim_backbone=True)
    if last and last.levels and last.trim_backbone and step.levels and not step.trim_backbone:
        if parse_levels(step.levels)[-1] <= parse_levels(last.levels)[-1]:
            return replace(step, trim_backbone=True)
        revision.superseded.append("trimmed")
        revision.notes.append(f"The backbone is no longer trimmed, since {step.levels} needs its last stage.")
    return step


def _looked_up(checkout: Checkout, step: Step, blame: Blame) -> _Ready:
    places = parse_policy(step.replace, step.insert)
    if step.backbone:
        step = replace(step, backbone=find_backbone(checkout, step.backbone).word)
    parts, losses = whole_parts(checkout, step), find_losses(checkout, step.losses)
    modules = list(dict.fromkeys(find_module(checkout, word) for word in step.modules))
    of_modules: dict[str, Collection[str]] = {}
    for key, only in modules:
        of_modules[key] = [*of_modules.get(key, ()), *chosen_manifest(checkout, key, only).all_options]
    options = of_modules | {loss.name: option_names(checkout, loss) for loss in losses}
    options |= {part.name: part.option_names for part in parts}
    if step.settings and not options:
        raise Refusal(
            "--set is given without a part that has options", "Name the module, loss, neck or head whose option it is."
        )
    shares = share_out(step.settings, options, modules=of_modules)
    chosen = [with_settings(checkout, loss, shares[loss.name]) for loss in losses]
    return _Ready(step, blame, places, list(dict.fromkeys(part.name for part in parts)), modules, chosen, shares)


def _other_names(checkout: Checkout, step: Step) -> list[str]:
    """Say how each name from a paper relates to what the model gets."""
    words = [word for word in (step.neck, step.head, *step.modules) if word and not injected_meaning(checkout, word)]
    return [name.note for name in map(resolve, words) if name and name.note]


def _models_for_numbers(revision: Revision, steps: Sequence[_Ready]) -> dict[int, Revision]:
    """Return the model in which a step's row numbers count, for each such step that whole parts follow."""
    models: dict[int, Revision] = {}
    for index, each in enumerate(steps):
        is_numbered = any(place.is_number for place in each.places)
        if is_numbered and any(later.step.has_whole_parts for later in steps[index + 1 :]):
            model = Revision(revision.base, revision.trials)
            model.earlier_backbone = revision.earlier_backbone
            _take(model, [*steps[:index], replace(each, places=[], modules=[])], models)
            models[index] = model
    return models


def _take(revision: Revision, steps: Sequence[_Ready], models_for_numbers: Mapping[int, Revision]) -> list[Taken]:
    _put_whole_parts(revision, steps)
    taken = []
    for index, each in enumerate(steps):
        later = steps[index + 1 :]
        with blaming(*each.blame):
            if model := models_for_numbers.get(index):
                each = replace(each, places=[followed(place, model, revision) for place in each.places])
            _ensure_positions_remain(revision, each.places, steps)
            taken.append(_put_the_rest(revision, each, neck_is_later=any(other.step.neck for other in later)))
    return taken


def _ensure_positions_remain(revision: Revision, places: Sequence[Place], steps: Sequence[_Ready]) -> None:
    """The model still has the base's name, so a refusal must say that it is no longer the base."""
    parts = dict.fromkeys(name for each in steps for name in each.parts)
    with blaming(f"after the change to {' and '.join(parts)}" if parts else ""):
        for place in places:
            select(revision.graph, place)


def _put_whole_parts(revision: Revision, steps: Sequence[_Ready]) -> None:
    """A model has one set of levels, one neck and one backbone: the last that is named. Heads may add to each other."""
    levels, neck, backbone = (_last_naming(revision, steps, kind) for kind in ("levels", "neck", "backbone"))
    if not levels.levels:  # --trim-backbone may stand alone
        levels = Changes(trim_backbone=any(each.step.trim_backbone for each in steps))
    body = Changes(levels=levels.levels, trim_backbone=levels.trim_backbone, neck=neck.neck, backbone=backbone.backbone)
    checkout, owners = revision.base.checkout, {name: each for each in steps for name in each.parts}
    parts = [(part, owners[part.name]) for part in whole_parts(checkout, body)]
    parts += [(part, each) for each in steps for part in whole_parts(checkout, Changes(head=each.step.head))]
    parts += [(part, owners[part.name]) for part in closing_parts(body)]
    for part, owner in parts:
        naming = [each for each in steps if part.name in each.parts]  # a later step adds to its options
        with blaming(*owner.blame):
            part.apply(revision, {name: text for each in naming for name, text in each.shares[part.name].items()})
            revision.commit()


def _last_naming(revision: Revision, steps: Sequence[_Ready], kind: str) -> Changes:
    naming = [each.step for each in steps if getattr(each.step, kind)]
    words = [getattr(step, kind) for step in naming]
    superseded = [word for word in words if word.lower() != words[-1].lower()]
    revision.superseded += [word.rpartition(":")[2] for word in superseded]  # as the file's name has them
    revision.notes += [f"--{kind} {words[-1]} replaces {word}." for word in superseded]
    return naming[-1] if naming else Changes()


def _keep_chosen_blocks(revision: Revision, placement: Placement) -> None:
    """An earlier step may put a module into the block that a later neck has chosen, but may not take it away."""
    graph, of_the_base = revision.graph, {row.module for row in revision.base.rows}
    for index, call in placement.replaced.items():
        row, injected = graph.rows[index], graph.checkout.injected_classes.get(call.module)
        is_chosen = row.section == "head" and graph.kind(row) == "block" and row.module not in of_the_base
        if is_chosen and not (injected and injected[1].parent == row.module):
            raise Refusal(f"{call.module} would replace the new neck's {row.module}", "Keep one of them.")


def _put_the_rest(revision: Revision, ready: _Ready, neck_is_later: bool) -> Taken:
    graph, draft, step = revision.graph, revision.draft, ready.step
    fitters = [Fitter(graph, key, ready.shares[key], only) for key, only in ready.modules]
    placement = place_modules(graph, fitters, ready.places, revision.trials)
    given = {name for fitter in fitters for name in fitter.settings}
    if unused := given - {name for fitter in fitters for name in fitter.used}:
        raise Refusal(f"--set {min(unused)} has no effect at this position", "Leave it out, or choose another.")
    if neck_is_later:
        _keep_chosen_blocks(revision, placement)
    placement.apply(draft)
    revision.notes += placement.notes
    revision.warnings += placement.warnings
    if step.nc is not None:
        set_class_count(graph, draft, step.nc)
    if ready.losses:
        set_losses(revision, ready.losses)
    revision.commit()

    modules = [fitter.name for fitter in fitters]
    # Modules that each went where they recommend cannot share one policy.
    places = placement.places if ready.places or len(modules) == 1 else []
    as_taken = replace(
        step,
        modules=tuple(modules),
        replace=tuple(place.where for place in places if place.action == "replace"),
        insert=tuple(f"{place.action}:{place.where}" for place in places if place.action != "replace"),
    )
    names = [*ready.parts, *modules, *step.losses] or [f"{step.nc} classes"]
    return Taken(as_taken, names, _name_words(ready, modules), placement.places, ready.losses)


def _name_words(ready: _Ready, modules: Sequence[str]) -> list[str]:
    owners = [*ready.parts, *(key for key, _ in ready.modules)]
    named = {name for owner in owners for name in ready.shares[owner]}  # a loss spells its own options
    words = [*ready.parts, *modules, *place_words(ready.places)]
    words += [f"{name}{text}" for name, text in ready.step.settings.items() if name.rpartition(".")[2] in named]
    words += [word for loss in ready.losses for word in loss.words]
    if ready.step.nc is not None:
        words.append(f"nc{ready.step.nc}")
    return words
