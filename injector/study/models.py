"""The models of a study: those of a recipe or a sweep, and those that are named."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.lookup import Model, load_model
from yoloinject.model.losses import loss_line
from yoloinject.recipes.reading import is_recipe
from yoloinject.study.ablation import CUMULATIVE, KINDS, LEAVE_ONE_OUT, Ablation
from yoloinject.study.code import Code
from yoloinject.study.folder import Study
from yoloinject.study.layout import Layout
from yoloinject.study.sharing import Entry, is_same, share_runs
from yoloinject.study.sweep import Sweep, swept

MOST_SWEPT_COLUMNS = 8  # a longer sweep's check marks would push the scores off the page, and its names say as much


@dataclass(frozen=True)
class LineUp:
    models: Mapping[str, Model]  # by the names of their folders; the baseline comes first
    layout: Layout
    notes: Sequence[str]  # what a reader of the report must know about them


def line_up(
    checkout: Checkout, words: Sequence[str], sweep: Sweep, python: Path, study: Study, ablation: str | None = None
) -> LineUp:
    if checkpoint := next((word for word in words if word.lower().endswith(".pt")), None):
        raise Refusal(f"{checkpoint} is a checkpoint", "Name the models by their yamls, and the weights with --from.")
    if recipe := _recipe_among(words, sweep, ablation):
        table = Ablation(checkout, python, recipe)
        entries, notes = table.entries(ablation or CUMULATIVE)
        steps, words = list(table.names), words[1:]
    else:
        entries, notes = swept(checkout, sweep, python)
        steps = list(dict.fromkeys(step for entry in entries for step in entry.steps or ()))
        if len(steps) > MOST_SWEPT_COLUMNS:
            steps = []
    named = [load_model(checkout, word) for word in words]
    entries = _without_repeats([*entries, *(Entry(model.name, model) for model in named)])

    models, rows, shared = share_runs(entries, study, Code(checkout.package))
    if len(rows) < 2:
        raise Refusal(
            "compare needs a baseline and at least one other model",
            "Name two, or a recipe, or give --base with a part such as --module or --loss.",
        )
    layout = Layout(rows, steps, whole=rows[1] if ablation == LEAVE_ONE_OUT else None)
    notes += [*shared, *_loss_notes({label: models[name] for name, label in layout.labels.items()})]
    return LineUp(models, layout, list(dict.fromkeys(notes)))


def _recipe_among(words: Sequence[str], sweep: Sweep, ablation: str | None) -> Path | None:
    if ablation not in (None, *KINDS):
        raise Refusal(f"there is no ablation {ablation!r}", f"Choose from {', '.join(KINDS)}.")
    if late := next(filter(is_recipe, words[1:]), None):
        raise Refusal(f"{late} is a recipe, and its base is the baseline", "Name one recipe, before any other model.")
    if not words or not is_recipe(words[0]):
        if ablation:
            raise Refusal("--ablation goes with a recipe", "Name one, such as paper.toml, or leave the option out.")
        return None
    if sweep != Sweep():
        raise Refusal(
            f"{words[0]} names its own base and steps",
            "Leave out --base, --module and the other options that make variants.",
        )
    return Path(words[0])


def _without_repeats(entries: Sequence[Entry]) -> list[Entry]:
    kept: dict[str, Entry] = {}  # by their folded names, since folders on Windows ignore letter case
    for entry in entries:
        if entry.model and (ignored := entry.model.ignored_scale):
            raise Refusal(f"{entry.label}: {ignored.cause}", ignored.cure)
        namesake = kept.setdefault(entry.label.casefold(), entry)
        if namesake.model and entry.model and not is_same(namesake.model, entry.model):
            raise Refusal(f"two different models are called {entry.label}", "Rename one of the files.")
    return list(kept.values())


def _loss_notes(models: Mapping[str, Model]) -> list[str]:
    labels: dict[str | None, list[str]] = {}
    for label, model in models.items():
        labels.setdefault(loss_line(model.document), []).append(label)
    notes = [f"{', '.join(each)}: {line}" for line, each in labels.items() if line]
    decoders = [label for label, model in models.items() if "RTDETR" in model.document.rows[-1].module]
    is_mixed = 0 < len(decoders) < len(models)
    if is_mixed:
        notes.append(
            f"{', '.join(decoders)}: RT-DETR has a trainer and a loss of its own, and is scored on images that are "
            "stretched to a square. It needs no NMS, which the other models' FPS leaves out."
        )
    if len(labels) > 1 or is_mixed:
        notes.append(
            "The models have different losses, so their curves of training loss cannot be compared. Compare their mAP."
        )
    return notes
