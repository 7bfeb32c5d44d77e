"""From a request to a variant's text. Nothing is written here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from yoloinject.catalogue.entries import keys
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.model.document import Document
from yoloinject.model.draft import Draft, NumberedRow
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model, load_model
from yoloinject.model.writing import write_draft
from yoloinject.plan.states import missing_wiring
from yoloinject.variants.class_count import set_class_count
from yoloinject.variants.fitting import Fitter
from yoloinject.variants.naming import default_name, place_words
from yoloinject.variants.placement import place_modules
from yoloinject.variants.policy import Place, parse_policy
from yoloinject.variants.provenance import Step, ensure_same_modules, modules_used, with_header


@dataclass(frozen=True)
class Request:
    base: str
    modules: tuple[str, ...] = ()  # keys or class names; none, if the checkout has only one module
    replace: tuple[str, ...] = ()
    insert: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    nc: int | None = None
    name: str | None = None  # of its file, without the folder; by default, one that says what the variant is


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


def split_modules(text: str) -> tuple[str, ...]:
    """Return the modules of one model, as typed: cot+sa."""
    return tuple(filter(None, map(str.strip, text.split("+"))))


def make_variant(checkout: Checkout, request: Request, python: Path) -> Variant:
    places = parse_policy(request.replace, request.insert)
    base = load_model(checkout, request.base)
    ensure_same_modules(checkout, base)
    graph = Graph(checkout, base, python)
    fitters = _fitters(graph, request)
    placement = place_modules(graph, fitters, places)
    if unused := request.settings.keys() - {name for fitter in fitters for name in fitter.used}:
        raise Refusal(f"--set {min(unused)} has no effect in this placement", "Leave it out, or choose another.")

    draft = Draft(base.document)
    draft.first_scale = base.scale if base.document.scales else ""
    placement.apply(draft)
    if request.nc is not None:
        set_class_count(graph, draft, request.nc)
    document = write_draft(draft)
    _ensure_wired(checkout, document)

    modules = [fitter.name for fitter in fitters]
    name = request.name or default_name(graph.loader, base, _name_words(request, modules, places))
    step = Step(request.base, modules, placement.places, _options(request, modules, placement.places), name)
    data = with_header(checkout, Model(name, document, base.letter), base, step)
    notes = list(dict.fromkeys(placement.notes))
    if base.document.path.stem != base.name and not base.document.path.is_relative_to(checkout.package):
        notes.append(f"The base was read from {base.document.path}, as ultralytics would read it.")
    return Variant(name, data, base, draft.numbered(), notes, list(dict.fromkeys(placement.warnings)))


def _fitters(graph: Graph, request: Request) -> list[Fitter]:
    words = request.modules or [_only_module(graph.checkout)]
    chosen = dict.fromkeys(_module(graph.checkout, word) for word in words)
    fitters = [Fitter(graph, key, request.settings, only) for key, only in chosen]
    known = {name for fitter in fitters for name in fitter.options}
    if unknown := request.settings.keys() - known:
        name = min(unknown)
        hint = did_you_mean(name, known) or f"It has {', '.join(sorted(known)) or 'none'}."
        raise Refusal(f"{' + '.join(fitter.key for fitter in fitters)} has no option {name!r}", hint)
    return fitters


def _only_module(checkout: Checkout) -> str:
    if not checkout.records:
        raise Refusal(f"no module is injected in {shown(checkout.package)}", "Run `yoloinject add KEY` first.")
    if len(checkout.records) > 1:
        raise Refusal("several modules are injected", f"Choose one with --module: {', '.join(checkout.records)}.")
    return next(iter(checkout.records))


def _module(checkout: Checkout, word: str) -> tuple[str, str | None]:
    """Return the key that a word means, and the class if it names one."""
    if word.lower() in checkout.records:
        return word.lower(), None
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
    for need in modules_used(checkout, document):
        if reason := missing_wiring(checkout, need.key):
            raise Refusal(
                f"{need.key} is no longer wired into {shown(checkout.package)}: {reason}",
                "Run `yoloinject sync` first.",
            )


def _name_words(request: Request, modules: Sequence[str], places: Sequence[Place]) -> list[str]:
    words = [*modules, *place_words(places), *(f"{name}{text}" for name, text in request.settings.items())]
    if request.nc is not None:
        words.append(f"nc{request.nc}")
    return words


def _options(request: Request, modules: Sequence[str], places: Sequence[Place]) -> list[str]:
    """Return the options with which `yaml` writes the same variant, the two files aside."""
    words = ["--module", "+".join(modules)]
    # Modules that each went where they recommend cannot share one policy.
    if request.replace or request.insert or len(modules) == 1:
        words += [word for place in places for word in str(place).split(" ")]
    for name, text in request.settings.items():
        words += ["--set", f"{name}={text}"]
    if request.nc is not None:
        words += ["--nc", str(request.nc)]
    return words
