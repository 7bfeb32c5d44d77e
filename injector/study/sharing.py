"""Give each row the model whose runs it shows. Equal models are trained once, whatever they are called."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from yoloinject.errors import Refusal
from yoloinject.model.document import SECTIONS, Document
from yoloinject.model.lookup import Model
from yoloinject.modules.loss.options import KEY, LossError, read_losses
from yoloinject.study.code import Code
from yoloinject.study.consistency import model_code_changes
from yoloinject.study.folder import Study
from yoloinject.study.layout import Row


@dataclass(frozen=True)
class Entry:
    """A row as it was asked for."""

    label: str
    model: Model | None  # None if it cannot be built
    steps: tuple[str, ...] | None = None
    generated: bool = False  # `compare` wrote it, so the user cannot rename it


def is_same(first: Model, second: Model) -> bool:
    return _as_trained(first) == _as_trained(second)


def _as_trained(model: Model) -> str:
    """Spell a model without what makes no difference: a default option, -1 for a number, and the class count."""
    config = {key: value for key, value in model.config.items() if key not in ("nc", *SECTIONS)}
    with contextlib.suppress(LossError, KeyError):  # `check` will say what is wrong with the key
        config[KEY] = read_losses(config[KEY])
    rows = [[row.section, row.inputs, row.repeats, row.module, row.arguments] for row in model.document.rows]
    return json.dumps([config, rows], sort_keys=True, default=str)


def share_runs(entries: Sequence[Entry], study: Study, code: Code) -> tuple[dict[str, Model], list[Row], list[str]]:
    """Return the models to train by name, the rows that show them, and a note for each row that shares its runs."""
    stored = _trained_models(study)
    models: dict[str, Model] = {}
    rows, notes = list[Row](), []
    for entry in entries:
        model = entry.model
        if not model:
            rows.append(Row(entry.label, None, entry.steps))
            continue
        if earlier := next((row for row in rows if row.model and is_same(models[row.model], model)), None):
            rows.append(Row(entry.label, earlier.model, entry.steps))
            notes.append(f"{entry.label} is the same model as {earlier.label}, so the two share their runs.")
            continue
        name = _stored_name(model, stored, study, code) or _free_name(entry, model, {**stored, **models})
        if name.casefold() in map(str.casefold, models):
            raise Refusal(f"two different models are called {name}", "Rename one of the files.")
        if name != model.name == entry.label:
            notes.append(f"{entry.label} has its runs in runs/{name}.")
        models[name] = replace(model, name=name)
        rows.append(Row(entry.label, name, entry.steps))
    return models, rows, notes


def _trained_models(study: Study) -> dict[str, Model]:
    found = {}
    for name, record in study.trained.items():
        with contextlib.suppress(Refusal, OSError):  # the file is only a copy, which the user may have deleted
            found[name] = Model(name, Document.read(study.yaml_file(name)), record.config.get("scale") or "")
    return found


def _stored_name(model: Model, stored: Mapping[str, Model], study: Study, code: Code) -> str | None:
    """Return the name under which the study has this model's runs. With other code, it is another model."""
    equal = [name for name, other in stored.items() if is_same(other, model)]
    if model.name in equal:
        return model.name
    return next((name for name in equal if not model_code_changes(study.models[name], code)), None)


def _free_name(entry: Entry, model: Model, taken: Mapping[str, Model]) -> str:
    """A step that was edited may give another model of the same name. Folders on Windows ignore letter case."""
    if entry.generated and model.name.casefold() in map(str.casefold, taken):
        return f"{model.name}-{model.digest[:6]}"
    return model.name
