"""From a request to a variant's text. Nothing is written here."""

import contextlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

from yoloinject.catalogue.losses import LOSSES
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.model.document import Document
from yoloinject.model.draft import NumberedRow
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model, load_model
from yoloinject.model.losses import lacking_loss
from yoloinject.modules.loss.options import KEY
from yoloinject.plan.states import missing_wiring
from yoloinject.variants.backbones import freeze_notes
from yoloinject.variants.head_type import ensure_head_key_is_read
from yoloinject.variants.losses import replaced_words
from yoloinject.variants.module_words import only_module
from yoloinject.variants.naming import default_name
from yoloinject.variants.provenance import (
    Origin,
    ensure_same_modules,
    modules_used,
    with_header,
    yaml_commands,
)
from yoloinject.variants.recipe import Recipe, Step
from yoloinject.variants.replay import recipe_of, replayed
from yoloinject.variants.request import Changes, Request
from yoloinject.variants.revision import Revision
from yoloinject.variants.steps import Blame, Taken, take_steps
from yoloinject.variants.trial_build import TrialRuns


@dataclass(frozen=True)
class Variant:
    name: str
    data: bytes
    base: Model
    rows: list[NumberedRow]
    notes: list[str]
    warnings: list[str]
    family: str = ""  # the word that a new head needs in the file's name

    @cached_property
    def model(self) -> Model:
        return Model(Path(self.name).stem, Document(Path(self.name), self.data), self.base.letter)


@dataclass(frozen=True)
class _Built:
    revision: Revision
    taken: list[Taken]  # the new steps
    recipe: Recipe  # the base's steps too


def make_variant(checkout: Checkout, request: Request, python: Path, *, verify: bool = True) -> Variant:
    """With `verify`, a model that has a class of the user's is built and run."""
    base = _base(checkout, request.base, python)
    step = Step(**{field.name: getattr(request, field.name) for field in fields(Changes)})
    built = _build(
        base, Recipe(request.base, (replace(step, modules=_modules(base, request)),)), TrialRuns(verify=verify)
    )
    [taken] = built.taken
    if step.has_whole_parts and built.revision.graph.model.digest == base.model.digest:
        raise Refusal(f"{base.model.name} has {' and '.join(taken.names)} already", "Choose another --base.")
    outdated = replaced_words(base.model.document, taken.losses) + [[word] for word in built.revision.superseded]
    name = request.name or default_name(base.loader, base.model, taken.words, outdated, built.revision.new_family)
    commands = yaml_commands(base.model, request.base, taken.step.options, name)
    return _finished(built, base.model, Origin(request.base, taken.names, taken.places, built.recipe, commands, name))


def make_from_recipe(
    checkout: Checkout, recipe: Recipe, python: Path, name: str | None = None, title: str = "", *, verify: bool = True
) -> Variant:
    """The recipe names its modules by key. A default name has the `title`, or else says every change."""
    base = _base(checkout, recipe.base, python)
    built = _build(base, recipe, TrialRuns(verify=verify))
    words = [title] if title else [word for each in built.taken for word in each.words]
    name = name or default_name(base.loader, base.model, words, family=built.revision.new_family)
    parts = [part for each in built.taken for part in each.names]
    command = command_line("yoloinject", "apply", name)
    return _finished(built, base.model, Origin(recipe.base, parts, [], built.recipe, [command], name))


def _base(checkout: Checkout, word: str, python: Path) -> Graph:
    base = load_model(checkout, word)
    ensure_same_modules(checkout, base)
    return Graph(checkout, base, python)


def _build(base: Graph, recipe: Recipe, trials: TrialRuns) -> _Built:
    """Whole parts go in before modules, so for them a base that is a variant takes its own steps again."""
    if not any(step.has_whole_parts for step in recipe.steps):
        return _as_it_is(base, recipe, recipe_of(base), trials)
    if not (replay := replayed(base)):
        built = _as_it_is(base, recipe, None, trials)
        if base.model.base:
            built.revision.notes.append(f"No recipe gives {base.model.name} here, so its modules stay in their rows.")
        return built

    cure = f"Start from {replay.start.model.name} again, and give that change another position or leave it out."
    subjects = (f"the base's `{' '.join(step.options)}` no longer fits" for step in replay.recipe.steps)
    earlier = [(step, Blame(subject, cure)) for step, subject in zip(replay.recipe.steps, subjects, strict=True)]
    revision = Revision(replay.start, trials)
    revision.earlier_backbone = base.model.config["backbone"][0][3]
    taken = take_steps(revision, [*earlier, *_blamed(recipe)])[len(earlier) :]
    if replay.has_own_comments:
        with contextlib.suppress(Refusal):
            built = _as_it_is(base, recipe, replay.recipe, trials)
            if built.revision.graph.model.digest == revision.graph.model.digest:
                return built
        revision.warnings.append(f"Your own comments stay in {base.model.name}, and are not in the new file.")
    revision.notes.insert(
        0,
        f"Levels, neck, backbone and head come before modules, so these are the changes to {replay.start.model.name}.",
    )
    return _Built(revision, taken, _followed_by(replay.recipe, taken))


def _as_it_is(base: Graph, recipe: Recipe, earlier: Recipe | None, trials: TrialRuns) -> _Built:
    revision = Revision(base, trials)
    taken = take_steps(revision, _blamed(recipe))
    return _Built(revision, taken, _followed_by(earlier or Recipe(recipe.base, ()), taken))


def _blamed(recipe: Recipe) -> list[tuple[Step, Blame]]:
    return [(step, Blame(step.name and f"step {step.name}")) for step in recipe.steps]


def _followed_by(recipe: Recipe, taken: list[Taken]) -> Recipe:
    return replace(recipe, steps=(*recipe.steps, *(each.step for each in taken)))


def _finished(built: _Built, base: Model, origin: Origin) -> Variant:
    revision = built.revision
    checkout, document = revision.graph.checkout, revision.graph.model.document
    _ensure_wired(checkout, document)
    ensure_head_key_is_read(revision.graph)
    trial_notes = revision.trials.ensure_it_runs(revision.graph)
    data = with_header(checkout, Model(origin.name, document, base.letter), base, origin)
    notes = [*dict.fromkeys(revision.notes), *freeze_notes(revision), *trial_notes]
    if base.document.path.stem != base.name and not base.document.path.is_relative_to(checkout.package):
        notes.append(f"The base was read from {base.document.path}, as ultralytics would read it.")
    warnings = [*dict.fromkeys(revision.warnings)]
    return Variant(origin.name, data, base, revision.rows, notes, warnings, revision.new_family)


def _modules(graph: Graph, request: Request) -> tuple[str, ...]:
    """Return the request's modules. Where it names none and has nothing else to do, it means the only one."""
    checkout = graph.checkout
    if request.modules:
        return request.modules
    if request.replace or request.insert:
        return (only_module(checkout),)
    if request.losses or request.has_whole_parts:
        return ()
    if request.settings and KEY in graph.model.config:
        raise Refusal(
            "--set goes with --module or --loss",
            "To change an option of the base's loss, name that loss again with --loss, and give all its options.",
        )
    # On a variant, --nc alone must not put its module in a second time.
    is_variant = graph.model.base or KEY in graph.model.config or modules_used(checkout, graph.model.document)
    if request.nc is not None and is_variant and not request.settings:
        return ()
    return (only_module(checkout),)


def _ensure_wired(checkout: Checkout, document: Document) -> None:
    used = [need.key for need in modules_used(checkout, document)]
    if refusal := lacking_loss(checkout, document.config):
        raise refusal
    if KEY in document.config and LOSSES not in used:
        used.append(LOSSES)  # its file is lost
    for key in used:
        if reason := missing_wiring(checkout, key):
            raise Refusal(
                f"{key} is no longer registered in {shown(checkout.package)}: {reason}",
                "Run `yoloinject sync` first.",
            )
