"""Find out, before anything is trained or written, whether a study can run, and under which settings."""

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoloinject.child import PROBES
from yoloinject.console import command_line, warn
from yoloinject.errors import Refusal
from yoloinject.study.arguments import deciding
from yoloinject.study.folder import Record
from yoloinject.study.process import Process


@dataclass(frozen=True)
class Survey:
    settings: Record
    models: dict[str, Record]  # each with the `config` that the trainer builds, and the hashes of its `sources`
    gpus: int
    mps: bool


def survey(
    configs: Mapping[str, Record], data: str, split: str, arguments: Record, package: Path, python: Path
) -> Survey:
    found = _ask({"configs": list(configs.values()), "data": data, "arguments": arguments}, package, python)
    if len(set(found["tasks"])) > 1:
        tasks = ", ".join(f"{name} is for {task}" for name, task in zip(configs, found["tasks"], strict=True))
        raise Refusal(f"the models' tasks differ: {tasks}. Compare models of one task.")
    if found["lacks_evaluator"]:
        install = command_line(python, "-m", "pip", "install", "faster-coco-eval")
        raise Refusal(f"AP by object size needs faster-coco-eval, which is in the `run` extra. Run: {install}")
    _require_splits(found["splits"], split, data)
    if skipped := list(dict.fromkeys(found["skipped"])):
        warn(f"ultralytics leaves out {len(skipped)} of the images. The first: {skipped[0]}")
    splits = {name: facts for name, facts in found["splits"].items() if "hash" in facts}
    settings = {
        "task": found["tasks"][0],
        "versions": found["versions"],
        "training code": found["code"],
        "arguments": deciding(found["arguments"]),
        "data": {
            "names": found["names"],
            "images": {name: facts["images"] for name, facts in splits.items()},
            "splits": {name: facts["hash"] for name, facts in splits.items()},
        },
    }
    return Survey(settings, dict(zip(configs, found["models"], strict=True)), found["gpus"], found["mps"])


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _ask(request: Record, package: Path, python: Path) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        probe = Process("training.survey", request, Path(scratch), python=python, probes=PROBES, package=package)
        try:
            reply = probe.wait()
        finally:
            probe.stop()
    if "error" in reply:
        raise Refusal(f"ultralytics cannot start this training: {reply['error']}. Check --data and each key=value.")
    return reply["result"]


def _require_splits(splits: Record, scored: str, data: str) -> None:
    for name in dict.fromkeys(("train", "val", scored)):
        if name not in splits:
            raise Refusal(f"{data} has no {name} split. Add one" + (", or drop --split." if name == "test" else "."))
        if "fault" in splits[name]:
            raise Refusal(f"the {name} split of {data} cannot be used: {splits[name]['fault']}. Put the data right.")
    if scored == "test" and splits["test"]["hash"] in (splits["val"]["hash"], splits["train"]["hash"]):
        raise Refusal(f"the test split of {data} repeats another split. Give it images of its own, or drop --split.")
