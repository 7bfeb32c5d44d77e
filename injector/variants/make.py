"""From a request to a variant's text. Nothing is written here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from yoloinject.catalogue.entries import keys
from yoloinject.catalogue.losses import LOSSES, find_loss
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.document import Document
from yoloinject.model.draft import NumberedRow
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model, load_model
from yoloinject.modules.loss.options import KEY, accepted_options
from yoloinject.plan.states import missing_wiring
from yoloinject.slots import makes_rows
from yoloinject.variants.class_count import set_class_count
from yoloinject.variants.fitting import Fitter
from yoloinject.variants.losses import ChosenLoss, find_losses, replaced_words, set_losses
from yoloinject.variants.naming import default_name, place_words
from yoloinject.variants.parts import whole_parts
from yoloinject.variants.placement import place_modules
from yoloinject.variants.policy import Place, parse_policy
from yoloinject.variants.provenance import Step, ensure_same_modules, modules_used, with_header
from yoloinject.variants.request import Request
from yoloinject.variants.revision import Revision
from yoloinject.variants.settings import share_out


@dataclass(frozen=True)
class Variant:
    name: str
    data: bytes
    base: Model
    rows: list[NumberedRow]
    notes: list[str]
    warnings: list[str]

    @cached_property
    def model(self) -> Model:
        return Model(Path(self.name).stem, Document(Path(self.name), self.data), self.base.letter)


def make_variant(checkout: Checkout, request: Request, python: Path) -> Variant:
    places = parse_policy(request.replace, request.insert)
    base = load_model(checkout, request.base)
    ensure_same_modules(checkout, base)
    revision = Revision(Graph(checkout, base, python))
    parts = whole_parts(checkout, request)
    modules, named_losses = _modules(revision.graph, request), find_losses(request.losses)
    options: dict[str, Collection[str]] = {key: checkout.manifest(key).all_options for key, _ in modules}
    others = {loss.name: accepted_options(loss.name) for loss in named_losses}
    shares = share_out(
        request.settings, {**options, **others, **{part.name: part.option_names for part in parts}}, modules=options
    )
    for part in parts:
        part.apply(revision, shares[part.name])
        revision.commit()

    graph, draft = revision.graph, revision.draft
    fitters = [Fitter(graph, key, shares[key], only) for key, only in modules]
    losses = [ChosenLoss(loss, shares[loss.name]) for loss in named_losses]
    placement = place_modules(graph, fitters, places)
    given = {name for fitter in fitters for name in fitter.settings}
    if unused := given - {name for fitter in fitters for name in fitter.used}:
        raise Refusal(f"--set {min(unused)} has no effect in this placement", "Leave it out, or choose another.")

    placement.apply(draft)
    if request.nc is not None:
        set_class_count(graph, draft, request.nc)
    notes = list(dict.fromkeys([*revision.notes, *placement.notes]))
    if losses:
        notes += set_losses(graph, draft, losses)
    revision.commit()
    document = revision.graph.model.document
    _ensure_wired(checkout, document)

    part_names = list(dict.fromkeys(part.name for part in parts))
    module_names = [fitter.name for fitter in fitters]
    words = [*part_names, *_name_words(request, fitters, places, losses)]
    name = request.name or default_name(graph.loader, base, words, replaced_words(base.document, losses))
    step = Step(
        request.base,
        [*part_names, *module_names, *request.losses] or [f"{request.nc} classes"],
        placement.places,
        _as_done(request, module_names, placement.places).options,
        name,
    )
    data = with_header(checkout, Model(name, document, base.letter), base, step)
    if base.document.path.stem != base.name and not base.document.path.is_relative_to(checkout.package):
        notes.append(f"The base was read from {base.document.path}, as ultralytics would read it.")
    warnings = list(dict.fromkeys([*revision.warnings, *placement.warnings]))
    return Variant(name, data, base, revision.rows, notes, warnings)


def _modules(graph: Graph, request: Request) -> list[tuple[str, str | None]]:
    """Return the modules that a request means: each one's key, and its class where the user named one."""
    checkout, words = graph.checkout, request.modules
    has_other_work = bool(request.losses) or request.has_whole_parts
    if (
        request.settings
        and KEY in graph.model.config
        and not (words or has_other_work or request.replace or request.insert)
    ):
        raise Refusal(
            "--set goes with --module or --loss",
            "To change an option of the base's loss, name that loss again with --loss, and give all its options.",
        )
    # On a variant, --nc alone must not put its module in a second time.
    is_variant = KEY in graph.model.config or any(row.module in checkout.injected_classes for row in graph.rows)
    has_other_work |= request.nc is not None and is_variant and not request.settings
    if not words and (request.replace or request.insert or not has_other_work):
        words = (_only_module(checkout),)
    return list(dict.fromkeys(_module(checkout, word) for word in words))


def _only_module(checkout: Checkout) -> str:
    modules = [key for key in checkout.records if makes_rows(checkout.manifest(key))]
    modules = [key for key in modules if checkout.manifest(key).group != "backbone"]
    if not modules and list(checkout.records) == [LOSSES]:
        raise Refusal("only the losses are injected", "Choose one with --loss, or run `yoloinject add KEY` first.")
    if not modules and checkout.records:
        raise Refusal(
            "no change was named", "Give --backbone or --loss, or run `yoloinject add KEY` for a module first."
        )
    if not modules:
        raise Refusal(f"no module is injected in {shown(checkout.package)}", "Run `yoloinject add KEY` first.")
    if len(modules) > 1:
        raise Refusal("several modules are injected", f"Choose one with --module: {', '.join(modules)}.")
    return modules[0]


def _module(checkout: Checkout, word: str) -> tuple[str, str | None]:
    """Return the key that a word means, and the class if it names one."""
    if word.lower() in checkout.records and makes_rows(checkout.manifest(word.lower())):
        return word.lower(), None
    if find_loss(word) or word.lower() == LOSSES:
        raise Refusal(f"{word} is a loss, and not a module", "Choose it with --loss.")
    for name, (record, _) in checkout.injected_classes.items():
        if name.lower() == word.lower():
            return record.key, name
    if "," in word:
        raise Refusal(
            f"--module {word} is a list",
            f"For one model with them all, join the keys with +: {word.replace(',', '+')}.",
        )
    if word.lower() in keys() or word.lower() in checkout.injected_keys:
        raise Refusal(
            f"{word} is not injected in {shown(checkout.package)}", f"Run `yoloinject add {word.lower()}` first."
        )
    return checkout.injected_key(word), None  # refuses, with the near matches


def _ensure_wired(checkout: Checkout, document: Document) -> None:
    used = [need.key for need in modules_used(checkout, document)]
    if KEY in document.config and LOSSES not in checkout.traces:
        raise Refusal(f"the losses are not injected in {shown(checkout.package)}", "Run `yoloinject add loss` first.")
    if KEY in document.config and LOSSES not in used:
        used.append(LOSSES)  # its file is lost
    for key in used:
        if reason := missing_wiring(checkout, key):
            raise Refusal(
                f"{key} is no longer wired into {shown(checkout.package)}: {reason}",
                "Run `yoloinject sync` first.",
            )


def _name_words(
    request: Request, fitters: Sequence[Fitter], places: Sequence[Place], losses: Sequence[ChosenLoss]
) -> list[str]:
    words = [*(fitter.name for fitter in fitters), *place_words(places)]
    of_modules = {name for fitter in fitters for name in fitter.settings}
    words += [f"{name}{text}" for name, text in request.settings.items() if name.rpartition(".")[2] in of_modules]
    words += [word for loss in losses for word in loss.words]
    if request.nc is not None:
        words.append(f"nc{request.nc}")
    return words


def _as_done(request: Request, modules: Sequence[str], places: Sequence[Place]) -> Request:
    """Return a request that gives the same variant, whatever is injected or recommended later."""
    # Modules that each went where they recommend cannot share one policy.
    if not (request.replace or request.insert or len(modules) == 1):
        places = []
    replaced = tuple(place.where for place in places if place.action == "replace")
    inserted = tuple(f"{place.action}:{place.where}" for place in places if place.action != "replace")
    return replace(request, modules=tuple(modules), replace=replaced, insert=inserted)
