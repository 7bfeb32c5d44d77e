"""Find out, before anything is trained or written, whether a study can run, and under which settings."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from yoloinject.catalogue.losses import LOSSES
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.model.lookup import Model
from yoloinject.model.losses import own_choices
from yoloinject.modules.loss.options import KEY
from yoloinject.probe_process import Failed
from yoloinject.probe_runner import started
from yoloinject.probes.messages.training import (
    PREFLIGHT,
    BuiltModel,
    PreflightRequest,
    Ready,
    SplitFacts,
    SplitHashes,
    UsableSplit,
)
from yoloinject.probes.training.digest import digest
from yoloinject.study.arguments import deciding
from yoloinject.study.code import Code, places_of
from yoloinject.study.design import Design
from yoloinject.study.records import Baseline, DataSet, Fingerprints, StoredModel, StudySettings
from yoloinject.weights.transfer import hosts_of


@dataclass(frozen=True)
class Preflight:
    settings: StudySettings
    fingerprints: Fingerprints
    splits: dict[str, SplitHashes]
    models: dict[str, BuiltModel]
    code: Code
    weights: Path | None
    gpus: int
    mps: bool
    notes: list[str]
    examples: list[str]  # a few validation images

    def stored_model(self, name: str, model: Model, backbone: Path | None) -> StoredModel:
        built = self.models[name]
        places = places_of(built["classes"])
        if KEY in model.config:  # no layer is of its classes
            places.append(self.code.injected_file(LOSSES))
            places += [self.code.injected_file(choice.key) for choice in own_choices(model.config).values()]
        return StoredModel(
            config=built["config"],
            sources={"layers": built["hashes"]["layers"], **self.code.sources(places)},
            yaml=_sha256(model.document.data),
            definitions=self.code.definitions(places),
            structure=built["hashes"]["structure"],
            frozen=digest(built["frozen"]) if built["frozen"] else None,
            packages=built["hashes"]["packages"],
            backbone_weights=_sha256(backbone.read_bytes()) if backbone else None,
        )


def preflight(
    design: Design, baseline: Baseline, audit: bool, code: Code, checkout: Checkout, python: Path
) -> Preflight:
    """`audit` also finds out how the trainer treats each model when it is left to itself."""
    request = PreflightRequest(
        configs=[model.config for model in design.models.values()],
        baseline=baseline.config,
        baseline_head=baseline.head,
        hosts=hosts_of(checkout),
        data=design.data,
        arguments=design.arguments,
        weights=design.weights,
        audit=audit,
    )
    found = _ask(request, list(design.models), checkout.package, python)
    splits = usable_splits(found["splits"], design.split, shown(Path(design.data)))
    weights = Path(found["weights"]) if found["weights"] else None
    if design.weights and not weights:
        raise Refusal(f"there is no file {design.weights}, and ultralytics could not download it", "Check --from.")
    notes = []
    if skipped := list(dict.fromkeys(found["skipped"])):
        notes.append(f"ultralytics leaves out {len(skipped)} of the images. The first: {skipped[0]}")

    hashes = {name: split["hashes"] for name, split in splits.items()}
    settings = StudySettings(
        task=found["task"],
        versions=found["versions"],
        training_code=code.training,
        weights=_sha256(weights.read_bytes()) if weights else None,
        arguments=deciding(found["arguments"]),
        data=DataSet(
            names=found["names"],
            images={name: split["images"] for name, split in splits.items()},
            splits={name: each["labelled_images"] for name, each in hashes.items()},
        ),
    )
    # Only checkpoints: a word such as `SGD` may happen to be a file's name too.
    texts = {key: str(value) for key, value in settings.arguments.items()}
    files = {key: Path(text) for key, text in texts.items() if text.endswith(".pt") and Path(text).is_file()}
    fingerprints = Fingerprints(
        files=code.files,
        labels={name: each["extras"] for name, each in hashes.items()},
        arguments={key: _sha256(file.read_bytes()) for key, file in files.items()},
    )
    models = dict(zip(design.models, found["models"], strict=True))
    gpus, mps, examples = found["gpus"], found["mps"], splits["val"]["examples"]
    return Preflight(settings, fingerprints, hashes, models, code, weights, gpus, mps, notes, examples)


def _ask(request: PreflightRequest, names: list[str], package: Path, python: Path) -> Ready:
    with started(PREFLIGHT, request, package, python, online=True) as process:
        answer = process.wait()
    if isinstance(answer, Failed):
        raise Refusal(f"ultralytics cannot start this training: {answer.error}", "Check --data and each key=value.")
    if answer["outcome"] == "too old":
        raise Refusal(f"the trainer in {shown(package)} is too old for compare", "Use 8.0.55 or later.")
    if answer["outcome"] == "tasks differ":
        tasks = ", ".join(f"{name} is for {task}" for name, task in zip(names, answer["tasks"], strict=True))
        raise Refusal(f"the models' tasks differ: {tasks}", "Compare models of one task.")
    if answer["lacks_evaluator"]:
        install = command_line(python, "-m", "pip", "install", "faster-coco-eval")
        raise Refusal("AP by object size needs faster-coco-eval, which is in the `run` extra", f"Run `{install}`.")
    return answer


def usable_splits(splits: Mapping[str, SplitFacts], reported: str, data: str) -> dict[str, UsableSplit]:
    """Refuse a data set that lacks a split which the study needs."""
    for name in dict.fromkeys(("train", "val", reported)):
        split = splits.get(name)
        if not split:
            raise Refusal(
                f"{data} has no {name} split", "Add one, or leave out --split." if name == "test" else "Add one."
            )
        if not split["usable"]:
            cause = f"the {name} split of {data} cannot be used: {split['fault']}"
            raise Refusal(cause, "Check the data set and each key=value.")
    usable = {name: split for name, split in splits.items() if split["usable"]}
    if reported == "test" and usable["test"]["hashes"] in (usable["val"]["hashes"], usable["train"]["hashes"]):
        raise Refusal(f"the test split of {data} repeats another split", "Give it other images, or leave out --split.")
    return usable


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
