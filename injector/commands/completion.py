"""Shell completion for keys, bases and places. A completer must never fail, and must answer quickly."""

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.catalogue.entries import keys
from yoloinject.catalogue.losses import loss_names
from yoloinject.errors import Refusal

Completer = Callable[[click.Context, click.Parameter, str], list[str]]

PLACES = ["P2", "P3", "P4", "P5", "P3-P5", "neck:P3", "neck:P4", "neck:P5", "backbone", "neck", "all"]
PLACES += ["down", "neck:down", "up", "concat", "SPPF", "C2PSA"]


def _completing(words: Callable[[click.Context], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        done, comma, last = typed.rpartition(",")
        with contextlib.suppress(Refusal, OSError):
            return [done + comma + word for word in words(context) if word.lower().startswith(last.lower())]
        return []

    return complete


def _injected(context: click.Context) -> list[str]:
    from yoloinject.checkout.checkout import Checkout

    return list(Checkout(Project(context.params.get("target")).package).records)


def _models(context: click.Context) -> list[str]:
    from yoloinject.checkout.checkout import Checkout
    from yoloinject.model.file_names import Loader
    from yoloinject.model.lookup import model_names

    local = [path.name for path in Path().glob("*.yaml")]
    return local + model_names(Loader(Checkout(Project(context.params.get("target")).package)))


catalogue_keys = _completing(lambda context: [*keys(), *loss_names()])
losses = _completing(lambda context: loss_names())
injected_keys = _completing(_injected)
models = _completing(_models)
replace_places = _completing(lambda context: PLACES)
insert_places = _completing(
    lambda context: ["before:Detect", *(f"{side}:{place}" for side in ("before", "after") for place in PLACES)]
)
