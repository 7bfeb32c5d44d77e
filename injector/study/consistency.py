"""Never mix results: refuse whatever contradicts the settings, the data or the code under which they were won."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.study.code import Code
from yoloinject.study.folder import Study
from yoloinject.study.records import Baseline, Fingerprints, Hashes, StoredModel, StudySettings

MOST_LISTED = 4


def training_code_changes(study: Study, code: Code) -> list[str]:
    if study.index and study.index.fingerprints:
        return _changed(study.index.fingerprints.files, code.files)
    if study.settings.training_code != code.training:  # from a release that kept only this one hash
        return ["a Python file outside nn/ changed"]
    return []


def model_code_changes(model: StoredModel, code: Code) -> list[str]:
    sources = {place: each for place, each in model.sources.items() if place != "layers"}
    changes = _changed(sources, code.sources(sources))
    if not changes and model.definitions is not None:
        changes = _changed(model.definitions, code.definitions(sources))
    return [f"source of {change}" for change in changes]


def require_same_code(study: Study, code: Code, models: Iterable[str]) -> None:
    """Refuse changed code. This builds nothing, so it takes only a moment."""
    trained = study.trained
    if trained and (changes := training_code_changes(study, code)):
        raise _contradiction(study, "other training code", changes, "Put the code back as it was")
    for name in models:
        if name in trained and (changes := model_code_changes(trained[name], code)):
            raise _contradiction(study, f"another {name}", changes, "Put the code back as it was")


def admit(
    study: Study,
    settings: StudySettings,
    fingerprints: Fingerprints,
    baseline: Baseline,
    models: Mapping[str, StoredModel],
) -> None:
    """Record the settings and the models, unless they contradict the results."""
    trained = study.trained
    outdated = set()
    if changes := _settings_changes(study, settings, fingerprints):
        if trained:
            raise _contradiction(study, "other settings", changes, "Put them back")
        outdated = set(study.models)
    spellings = {name.casefold(): name for name in study.models}
    for name, model in models.items():
        known = spellings.get(name.casefold())
        if known and (changes := _model_changes(known, study.models[known], name, model)):
            if known in trained:
                is_other_yaml = (known, study.models[known].config) != (name, model.config)
                cure = "Rename the model's file" if is_other_yaml else "Put it back as it was"
                raise _contradiction(study, f"another {name}", changes, cure)
            outdated.add(known)
    for name in outdated:  # these have nothing but failures, which say nothing about what is trained now
        study.forget(name)
    study.record(settings, fingerprints, baseline, models)


def _settings_changes(study: Study, settings: StudySettings, fingerprints: Fingerprints) -> list[str]:
    if not study.index:
        return []
    changes = list(_differences(msgspec.to_builtins(study.settings), msgspec.to_builtins(settings)))
    if not changes and study.index.fingerprints:
        changes += _differences(msgspec.to_builtins(study.index.fingerprints), msgspec.to_builtins(fingerprints))
    return changes


def _model_changes(old_name: str, old: StoredModel, name: str, new: StoredModel) -> list[str]:
    before = {"name": old_name, "yaml": old.config, "source of": old.sources}
    changes = list(_differences(before, {"name": name, "yaml": new.config, "source of": new.sources}))
    if changes or old.definitions is None:  # the first release stored none of the finer hashes
        return changes
    changes = [f"source of {change}" for change in _changed(old.definitions, new.definitions or {})]
    if old.structure != new.structure:
        changes.append("parse_model in nn/tasks.py now builds other layers from it")
    if old.frozen != new.frozen:
        changes.append("freeze now means other tensors in it")
    if old.packages is not None:
        changes += _changed(old.packages, new.packages or {})
    if old.backbone_weights != new.backbone_weights:
        changes.append("its backbone now starts from other weights")
    return changes


def _changed(old: Hashes, new: Hashes) -> list[str]:
    return list(_differences(old, new))


def _differences(old: Mapping[str, Any], new: Mapping[str, Any], path: str = "") -> Iterator[str]:
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _differences(before, after, f"{path}{key} ")
        elif before != after:
            brief = len(f"{before}{after}") < 50
            yield f"{path}{key} was {before}, now {after}" if brief else f"{path}{key} changed"


def listed(changes: list[str]) -> str:
    more = len(changes) - MOST_LISTED
    return "; ".join([*changes[:MOST_LISTED], f"and {more} more"] if more > 0 else changes)


def _contradiction(study: Study, what: str, changes: list[str], cure: str) -> Refusal:
    cause = f"{shown(study.folder)} holds results for {what}: {listed(changes)}"
    return Refusal(cause, f"{cure}, or choose another --out.")
