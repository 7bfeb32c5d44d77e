"""The variants of a sweep: every combination of the parts and the places that its options list."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.lookup import load_model
from yoloinject.study.sharing import Entry
from yoloinject.variants.losses import find_losses
from yoloinject.variants.make import Variant, make_variant
from yoloinject.variants.necks import find_neck
from yoloinject.variants.request import Changes, Request, split_modules
from yoloinject.variants.settings import UnknownOption

ONE_LEVEL = re.compile(r"[Pp]?\d")
TRIMMED = "trimmed backbone"


@dataclass(frozen=True)
class Sweep:
    """The options as they were typed. Each text may list several choices: cot,sa,cot+sa."""

    base: str | None = None
    modules: Sequence[str] = ()
    replace: Sequence[str] = ()
    insert: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    losses: Sequence[str] = ()
    levels: Sequence[str] = ()
    trim_backbone: bool = False
    necks: Sequence[str] = ()
    backbones: Sequence[str] = ()
    heads: Sequence[str] = ()

    @property
    def changes_something(self) -> bool:
        return self != Sweep(self.base)

    def requests(self, checkout: Checkout, base: str) -> Iterator[Request]:
        """With no placement, a module goes where it recommends."""
        placements = [Changes(replace=(places,)) for places in self.replace]
        placements += [Changes(insert=(places,)) for places in self.insert]
        lists = (self.necks, self.backbones, self.heads, self.modules)
        requests = [
            Request(
                base,
                levels=levels or None,
                trim_backbone=self.trim_backbone,
                neck=neck or None,
                backbone=backbone or None,
                head=head or None,
                modules=split_modules(modules),
                replace=placement.replace,
                insert=placement.insert,
                losses=split_modules(losses),
            )
            for levels, neck, backbone, head, modules in product(_level_choices(self.levels), *map(_choices, lists))
            for placement in placements or [Changes()]
            for losses in _choices(self.losses)
        ]
        everywhere = {name for request in requests for name in _option_owners(checkout, request)}
        for request in requests:
            # `--set wiou.version=1` is only for the variants that have wiou.
            others = everywhere - _option_owners(checkout, request)
            settings = {
                name: text for name, text in self.settings.items() if name.rpartition(".")[0].lower() not in others
            }
            yield replace(request, settings=settings)


def swept(checkout: Checkout, sweep: Sweep, python: Path) -> tuple[list[Entry], list[str]]:
    """Return the baseline and the variants, and what `yaml` would have said of them."""
    if not sweep.base:
        if sweep.changes_something:
            raise Refusal("these options need a model to start from", "Name it with --base, such as --base yolo11n.")
        return [], []
    base = load_model(checkout, sweep.base)
    entries, notes = [Entry(base.name, base, ())], []
    asked: dict[str, Request] = {}
    for request in sweep.requests(checkout, sweep.base) if sweep.changes_something else ():
        try:
            variant = make_variant(checkout, request, python)
        except UnknownOption as unknown:
            hint = "To set it for only some variants, put the part's name before it, as in --set wiou.version=1."
            raise Refusal(unknown.cause, f"{unknown.cure} {hint}") from unknown
        other = asked.setdefault(variant.name, request)
        if find_losses(checkout, other.losses) != find_losses(checkout, request.losses):
            raise Refusal(
                f"with these settings, {'+'.join(other.losses)} and {'+'.join(request.losses)} are the same model",
                "Write each variant with `yoloinject yaml`, and name the files.",
            )
        model = variant.model
        entries.append(Entry(model.name, model, _steps(request), generated=True))
        notes += [f"{model.name}: {note}" for note in remarks_on(variant)]
    return entries, notes


def remarks_on(variant: Variant) -> list[str]:
    """Leave out the new numbers for `freeze`, which in a study counts the baseline's layers."""
    return [note for note in (*variant.warnings, *variant.notes) if "freeze=" not in note]


def _choices(texts: Sequence[str]) -> list[str]:
    return [choice.strip() for text in texts for choice in text.split(",") if choice.strip()] or [""]


def _level_choices(texts: Sequence[str]) -> list[str]:
    """P2-P5,P2-P4 are two variants, but P2,P3,P4 is one, as it is for `yaml`."""
    choices = []
    for text in texts:
        terms = _choices([text])
        choices += [text] if any(ONE_LEVEL.fullmatch(term) for term in terms) else terms
    return choices or [""]


def _steps(request: Request) -> tuple[str, ...]:
    parts = [request.levels, TRIMMED if request.trim_backbone else None, request.neck, request.backbone, request.head]
    return tuple(filter(None, [*parts, *request.modules, *request.losses]))


def _option_owners(checkout: Checkout, request: Request) -> set[str]:
    """Return the words that may stand before the dot in `--set wiou.version=1`."""
    neck = request.neck and find_neck(checkout, request.neck).name
    parts = filter(None, [neck, request.backbone, request.head, *request.modules])
    return {*map(str.lower, parts), *(loss.name.lower() for loss in find_losses(checkout, request.losses))}
