"""Write a checkpoint for each of some models, with every tensor of the source that has a place in it."""

from __future__ import annotations

from typing import Any

import torch

from ..checkpoints import model_in, read_checkpoint, write_checkpoint
from ..models import build
from ..target import describe, load
from .channels import Channels
from .heads import keep_class_branches, line_up_levels
from .pairing import Classes
from .rows import align, pair_rows, read_rows

# What a model holds beside its layers: class names, text embeddings, a classifier's preprocessing.
ATTRIBUTES = ("names", "txt_feats", "pe", "transforms")


class Unusable(Exception):
    """The job cannot be done. The message's key is in yoloinject.weights.transfer."""


def main(request: dict[str, Any]) -> list[dict[str, Any]]:
    load("nn.tasks")  # a checkout that does not import is no fault of the checkpoint
    classes = Classes(request["hosts"], request["reordering"])
    answers = []
    for job in request["jobs"]:
        try:
            answers.append(carry(classes, job))
        except Unusable as error:
            answers.append({"refusal": error.args[0], "detail": error.args[1]})
    return answers


def carry(classes: Classes, job: dict[str, Any]) -> dict[str, Any]:
    checkpoint, source = _open(job["source"])
    config = job["config"]
    if _multiples(source.yaml)[1] != _multiples(config)[1] or _differ_in_letter(source.yaml, config):
        raise Unusable("scale", f"{_scale(source.yaml)}, and the model has {_scale(config)}")
    torch.manual_seed(job["seed"])
    try:
        # Training takes the class count from the data. Until then, the source's lets the whole head arrive.
        model = build({**config, "nc": source.yaml.get("nc", config.get("nc"))})
        with torch.no_grad():
            read_rows(model)
    except Exception as error:
        raise Unusable("model", describe(error)) from error
    with torch.no_grad():
        rows = transfer(classes, model, source)
    if not any(row["arrived"] for row in rows):
        raise Unusable("nothing", "")
    for name in ATTRIBUTES:
        if hasattr(source, name):
            setattr(model, name, getattr(source, name))
    model.yaml["yaml_file"] = job["name"]
    arguments = dict(checkpoint.get("train_args") or {})
    arguments = {name: arguments[name] for name in ("imgsz", "data", "single_cls") if name in arguments}
    licence = {name: checkpoint[name] for name in ("license", "docs") if name in checkpoint}
    write_checkpoint(model, job["output"], train_args=arguments, **licence)
    return {"rows": rows, "classes": model.yaml["nc"], "offered": len(source.state_dict())}


def transfer(classes: Classes, model: Any, source: Any) -> list[dict[str, Any]]:
    """Fill a model from a source, which this may rearrange, and say for each row what arrived."""
    ours, theirs = read_rows(model), read_rows(source)
    partners = align(classes, ours, theirs)
    line_up_levels(ours[-1], theirs[-1])
    if type(ours[-1].layer) is type(theirs[-1].layer):
        keep_class_branches(ours[-1].layer, theirs[-1].layer)
    pairings = {index: pair_rows(classes, ours[index], theirs[partner]) for index, partner in partners.items()}
    for pairing in pairings.values():
        for mine, its in pairing.tensors:
            mine.copy_(its)
    channels = Channels(classes, ours, theirs, partners)
    channels.adjust(pairings)
    carried = {id(mine) for pairing in pairings.values() for mine, _ in pairing.tensors}
    report = []
    for index, row in enumerate(ours):
        tensors = row.layer.state_dict(keep_vars=True)
        report.append(
            {
                "index": index,
                "module": row.fields[2],
                "source": partners.get(index),
                "source_module": theirs[partners[index]].fields[2] if index in partners else "",
                "arrived": [name for name, tensor in tensors.items() if id(tensor) in carried],
                "new": [name for name, tensor in tensors.items() if id(tensor) not in carried],
                "reordered": index in channels.adjusted,
                "fault": channels.faults.get(index, ""),
            }
        )
    return report


def _open(path: str) -> tuple[dict[str, Any], Any]:
    try:
        checkpoint = read_checkpoint(path)
    except Exception as error:
        raise Unusable("unreadable", describe(error)) from error
    source = model_in(checkpoint)
    if not isinstance(source, torch.nn.Module) or not isinstance(getattr(source, "yaml", None), dict):
        raise Unusable("foreign", "")
    convolution = load("nn.tasks").Conv
    if any(isinstance(part, convolution) and not hasattr(part, "bn") for part in source.modules()):
        raise Unusable("fused", "")
    try:
        with torch.no_grad():
            read_rows(source.float())
    except Exception as error:
        raise Unusable("unreadable", describe(error)) from error
    return checkpoint, source


def _multiples(config: dict[str, Any]) -> list[Any]:
    scales = config.get("scales")
    if scales:
        return list(scales[config.get("scale") or next(iter(scales))])
    return [config.get("depth_multiple", 1.0), config.get("width_multiple", 1.0)]


def _differ_in_letter(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Tell m from l, which differ in depth alone."""
    letters = first.get("scale"), second.get("scale")
    return all(letters) and letters[0] != letters[1] and _multiples(first) != _multiples(second)


def _scale(config: dict[str, Any]) -> str:
    depth, width = _multiples(config)[:2]
    return f"scale {config.get('scale') or ''} (depth {depth}, width {width})".replace("  ", " ")
