"""From a request to a variant's text. Nothing is written here."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from yoloinject.catalogue.entries import keys
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.model.document import Document
from yoloinject.model.file_names import Loader
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model, load_model
from yoloinject.plan.states import missing_wiring
from yoloinject.templates import render
from yoloinject.variants.fitting import Fitter
from yoloinject.variants.naming import default_name
from yoloinject.variants.placement import Edits, place_modules
from yoloinject.variants.policy import Place, parse_policy
from yoloinject.variants.renumber import NewRow, lay_out
from yoloinject.variants.writing import write_variant


@dataclass(frozen=True)
class Request:
    base: str
    modules: tuple[str, ...] = ()  # keys or class names; none, if the checkout has only one module
    replace: tuple[str, ...] = ()
    insert: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    nc: int | None = None


@dataclass(frozen=True)
class Variant:
    name: str  # a file name that builds it
    data: bytes
    base: Model
    rows: list[NewRow]
    edits: Edits

    @property
    def model(self) -> Model:
        return Model(Path(self.name).stem, Document(Path(self.name), self.data), self.base.letter)


def split_modules(text: str) -> tuple[str, ...]:
    """Return the modules of one model, as typed: cot+sa."""
    return tuple(filter(None, map(str.strip, text.split("+"))))


def make_variant(checkout: Checkout, request: Request, python: Path) -> Variant:
    places = parse_policy(request.replace, request.insert)
    base = load_model(checkout, request.base)
    graph = Graph(checkout, base, python)
    chosen = dict(_module(checkout, word) for word in request.modules or _only_module(checkout))
    fitters = [Fitter(graph, key, request.settings, only) for key, only in chosen.items()]
    known = {name for fitter in fitters for name in fitter.options}
    for name in request.settings.keys() - known:
        hint = did_you_mean(name, known) or (f" It has {', '.join(sorted(known))}." if known else " It has none.")
        raise Refusal(f"{' + '.join(chosen)} has no option {name!r}", hint)

    edits = place_modules(graph, fitters, places)
    for name in request.settings.keys() - {name for fitter in fitters for name in fitter.used}:
        raise Refusal(f"--set {name} has no effect in this placement", "Leave it out, or choose another.")
    rows = lay_out(graph.rows, edits)
    _check_wired(checkout, rows)
    if base.document.path.stem != base.name and not base.document.path.is_relative_to(checkout.package):
        edits.notes.append(f"The base was read from {base.document.path}, as ultralytics would read it.")
    edits.warnings += _trainer_warnings(checkout, rows[-1])

    modules = [only or key for key, only in chosen.items()]
    settings = [f"{name}={text}" for name, text in request.settings.items()]
    words = [*modules, *_slug(places), *(each.replace("=", "") for each in settings)]
    name = default_name(Loader(checkout), base, words + ([] if request.nc is None else [f"nc{request.nc}"]))
    data = write_variant(base, rows, _header(request, base, modules, edits.places, settings), request.nc)
    return Variant(name, data, base, rows, edits)


def _only_module(checkout: Checkout) -> list[str]:
    if not checkout.records:
        raise Refusal(f"no module is injected in {shown(checkout.package)}", "Run `yoloinject add KEY` first.")
    if len(checkout.records) > 1:
        raise Refusal("several modules are injected", f"Choose one with --module: {', '.join(checkout.records)}.")
    return list(checkout.records)


def _module(checkout: Checkout, word: str) -> tuple[str, str | None]:
    """Return the key that a word means, and the class if it names one."""
    if word.lower() in checkout.records:
        return word.lower(), None
    for name, (record, _) in checkout.injected_classes.items():
        if name.lower() == word.lower():
            return record.key, name
    if "," in word:
        raise Refusal(f"--module {word}: for one model with them all, join the keys with +: {word.replace(',', '+')}.")
    if word.lower() in keys() or word.lower() in checkout.injected_keys:
        raise Refusal(
            f"{word} is not injected in {shown(checkout.package)}", f"Run `yoloinject add {word.lower()}` first."
        )
    return checkout.injected_key(word), None  # refuses, with the near matches


def _check_wired(checkout: Checkout, rows: list[NewRow]) -> None:
    for name in {row.module for row in rows if row.changed}:
        record, _ = checkout.injected_classes[name]
        if missing_wiring(checkout, record.key):
            raise Refusal(
                f"{record.key} is no longer wired into {shown(checkout.package)}", "Run `yoloinject sync` first."
            )


def _trainer_warnings(checkout: Checkout, head: NewRow) -> list[str]:
    """Some releases' MuSGD optimiser finds the head by its row number, which no yaml can keep for it."""
    trainer = checkout.package / "engine" / "trainer.py"
    if head.beside.index == 23 != head.index and trainer.is_file() and b"(?=.*23)" in trainer.read_bytes():
        return [
            "this release's MuSGD optimiser raises the learning rate of the head only if that is row 23, and it is "
            f"now row {head.index}. For a fair comparison, train with optimizer=SGD or AdamW."
        ]
    return []


def _slug(places: list[Place]) -> list[str]:
    """Return `p4p5` for P4,P5, and `before`, `sppf` for before:SPPF."""
    words: list[str] = []
    for previous, place in zip([None, *places], places, strict=False):
        same = previous and (previous.action, previous.words[:-1]) == (place.action, place.words[:-1])
        if (
            same
            and place.where.rpartition(":")[2][:1] == "P"
            and place.words[-1][1:].isdigit()
            and words[-1][-1].isdigit()
        ):
            words[-1] += place.words[-1]
        else:
            words += [*([] if place.action == "replace" else [place.action]), *place.words]
    return words


def _header(request: Request, base: Model, modules: list[str], places: list[Place], settings: list[str]) -> str:
    words = ["yoloinject", "yaml", "--base", request.base, "--module", "+".join(modules)]
    # Modules that each went where they recommend cannot share one policy.
    words += (
        [word for place in places for word in str(place).split(" ")]
        if request.replace or request.insert or len(modules) == 1
        else []
    )
    words += [word for setting in settings for word in ("--set", setting)]
    words += [] if request.nc is None else ["--nc", str(request.nc)]

    def one_line(text: str) -> str:
        return "".join(character if character.isprintable() else "?" for character in text)

    return render(
        "header.yaml",
        name=one_line(base.name),
        modules=modules,
        base=json.dumps(request.base),
        policy=one_line(" ".join(map(str, places))),
        command=one_line(command_line(*words)),
    )
