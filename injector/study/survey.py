"""Find out, before anything is trained or written, whether a study can run, and under which settings."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from yoloinject.console import command_line, shown, warn
from yoloinject.errors import Refusal
from yoloinject.probe_process import Failed
from yoloinject.study.arguments import deciding
from yoloinject.study.folder import Record
from yoloinject.study.local import Local


@dataclass(frozen=True)
class Survey:
    settings: Record
    models: dict[str, Record]  # each with the `config` that the trainer builds, and the hashes of its `sources`
    weights: Path | None
    gpus: int
    mps: bool


def survey(configs: Mapping[str, Record], request: Record, split: str, machine: Local) -> Survey:
    """`request` has the `data`, the trainer's `arguments`, and the `weights` as the user named them."""
    if request["weights"] and not request["weights"].lower().endswith(".pt"):
        raise Refusal(f"--from {request['weights']} is not a checkpoint", "Give a .pt file, such as yolo11n.pt.")
    reply = machine.ask("training.survey", {**request, "configs": list(configs.values())})
    if isinstance(reply, Failed):
        raise Refusal(f"ultralytics cannot start this training: {reply.error}", "Check --data and each key=value.")
    found = reply
    if "too_old" in found:
        raise Refusal(f"the trainer in {shown(machine.package)} is too old for compare", "Use 8.0.55 or later.")
    if len(set(found["tasks"])) > 1:
        tasks = ", ".join(f"{name} is for {task}" for name, task in zip(configs, found["tasks"], strict=True))
        raise Refusal(f"the models' tasks differ: {tasks}", "Compare models of one task.")
    if found["lacks_evaluator"]:
        install = command_line(machine.python, "-m", "pip", "install", "faster-coco-eval")
        raise Refusal("AP by object size needs faster-coco-eval, which is in the `run` extra", f"Run: {install}")
    require_splits(found["splits"], split, shown(Path(request["data"])))
    weights = Path(found["weights"]) if found["weights"] else None
    if request["weights"] and not weights:
        raise Refusal(f"there is no file {request['weights']}, and ultralytics could not download it", "Check --from.")
    if skipped := list(dict.fromkeys(found["skipped"])):
        warn(f"ultralytics leaves out {len(skipped)} of the images. The first: {skipped[0]}")
    splits = {name: facts for name, facts in found["splits"].items() if "hash" in facts}
    settings = {
        "task": found["tasks"][0],
        "versions": found["versions"],
        "training code": found["code"],
        "weights": weights and sha256(weights.read_bytes()),
        "arguments": deciding(found["arguments"]),
        "data": {
            "names": found["names"],
            "images": {name: facts["images"] for name, facts in splits.items()},
            "splits": {name: facts["hash"] for name, facts in splits.items()},
        },
    }
    return Survey(settings, dict(zip(configs, found["models"], strict=True)), weights, found["gpus"], found["mps"])


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def require_splits(splits: Record, scored: str, data: str) -> None:
    for name in dict.fromkeys(("train", "val", scored)):
        if name not in splits:
            raise Refusal(f"{data} has no {name} split. Add one" + (", or drop --split." if name == "test" else "."))
        if "fault" in splits[name]:
            raise Refusal(f"the {name} split of {data} cannot be used: {splits[name]['fault']}", "Put the data right.")
    if scored == "test" and splits["test"]["hash"] in (splits["val"]["hash"], splits["train"]["hash"]):
        raise Refusal(f"the test split of {data} repeats another split", "Give it images of its own, or drop --split.")
