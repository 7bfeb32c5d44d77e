"""Write a checkpoint for each of some models, with every tensor of the source that has a place in it."""

from __future__ import annotations

from typing import Any

import torch

from ..checkpoints import model_in, read_checkpoint, write_checkpoint
from ..messages import Config
from ..messages.transfer import Carried, CarriedRow, Reason, Refused, TransferJob, TransferRequest
from ..models import Kind, build, kind_of
from ..target import describe, load
from .own_backbone import BackboneWeights, is_own, own_state
from .pairing import Classes
from .pretrained_backbone import pretrained_state
from .rows import Row, read_rows
from .whole_model import transfer

# What a model knows of its classes beside its layers: their names, text embeddings, a classifier's preprocessing.
ATTRIBUTES = ("names", "txt_feats", "pe", "transforms")
TRAINING_DEFAULTS = ("imgsz", "data", "single_cls")  # what ultralytics takes from a checkpoint, beside the task


class Unusable(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.answer = Refused(outcome="refused", reason=reason, detail=detail)


def main(request: TransferRequest) -> list[Carried | Refused]:
    load("nn.tasks")  # a checkout that does not import is no fault of the checkpoint
    classes = Classes(request["hosts"])
    answers: list[Carried | Refused] = []
    for job in request["jobs"]:
        try:
            answers.append(carry(classes, job, job["source"]) if job["source"] else start_afresh(job))
        except Unusable as error:
            answers.append(error.answer)
    return answers


def start_afresh(job: TransferJob) -> Carried:
    """Write a checkpoint in which only the backbone is trained."""
    model, rows = _build(job["config"], job["seed"])
    report = [_without_source(index, row) for index, row in enumerate(rows)]
    return _finish(model, rows, job, report, [])


def carry(classes: Classes, job: TransferJob, source_file: str) -> Carried:
    checkpoint, source, source_rows = _open(source_file)
    config, kind = job["config"], kind_of(job["config"])
    _ensure_same_scale(source.yaml, config)
    same_task = kind_of(source.yaml).task == kind.task
    shares_classes = same_task or _both_find_objects(source, kind)
    if shares_classes:
        values = _set_by_data(source, config, kind)
        if job["backbone"]:
            values.pop("channels", None)  # a backbone fits its first layer to the yaml's
        config = {**config, **values}
    model, rows = _build(config, job["seed"])
    with torch.no_grad():
        report = transfer(classes, rows, source_rows)
    if not any(row["arrived"] for row in report):
        raise Unusable("nothing")

    for name in ATTRIBUTES:
        if shares_classes and hasattr(source, name):
            setattr(model, name, getattr(source, name))
    arguments = (checkpoint.get("train_args") or {}) if same_task else {}
    defaults = {name: value for name, value in dict(arguments).items() if name in TRAINING_DEFAULTS}
    licence = {name: checkpoint[name] for name in ("license", "docs") if name in checkpoint}
    return _finish(model, rows, job, report, source_rows, train_args=defaults, **licence)


def _build(config: Config, seed: int) -> tuple[Any, list[Row]]:
    torch.manual_seed(seed)
    try:
        model = build(config, config.get("nc"))
        return model, read_rows(model)
    except Exception as error:
        raise Unusable("model", describe(error)) from error


def _read_backbone(row: Row, file: str) -> BackboneWeights:
    try:
        if is_own(row.layer):
            return own_state(row.layer, file)
        return BackboneWeights(pretrained_state(row.layer, file), spare=[])
    except Exception as error:
        detail = describe(error).partition(" (nn/modules/")[0]
        raise Unusable("own backbone" if is_own(row.layer) else "backbone", detail) from error


def _fill_backbone(row: Row, state: dict[str, torch.Tensor]) -> CarriedRow:
    whole = row.layer.state_dict()
    row.layer.load_state_dict({**whole, **state})
    new = [name for name in whole if name not in state]
    origin = "your file" if is_own(row.layer) else "timm"
    return {**_without_source(0, row), "source_module": origin, "arrived": list(state), "new": new}


def _without_source(index: int, row: Row) -> CarriedRow:
    return CarriedRow(
        index=index,
        module=row.module,
        source=None,
        source_module="",
        arrived=[],
        new=list(row.layer.state_dict()),
        left_out=[],
        reordered=False,
        other_input=False,
    )


def _finish(
    model: Any, rows: list[Row], job: TransferJob, report: list[CarriedRow], source_rows: list[Row], **fields: Any
) -> Carried:
    """Fill the backbone from its own file, which wins over the source. Then write the checkpoint."""
    backbone = _read_backbone(rows[0], job["backbone"]) if job["backbone"] else None
    if backbone:
        report[0] = _fill_backbone(rows[0], backbone.state)
    if hasattr(model.model[-1], "kpt_shape"):
        model.kpt_shape = model.model[-1].kpt_shape  # prediction needs it, and most releases set it only in training
    write_checkpoint(model, job["output"], **fields)
    kind = kind_of(job["config"])
    return Carried(
        outcome="carried",
        rows=report,
        task=kind.task,
        front_end=kind.front_end.__name__,
        classes=model.yaml["nc"],
        offered=sum(len(row.layer.state_dict()) for row in source_rows),
        source_backbone=[f"{row.module} {row.settings[1][:1]}" for row in source_rows if row.in_backbone],
        spare=backbone.spare if backbone else [],
    )


def _open(path: str) -> tuple[dict[str, Any], Any, list[Row]]:
    try:
        checkpoint = read_checkpoint(path)
    except Exception as error:
        raise Unusable("unreadable", describe(error)) from error
    source = model_in(checkpoint)
    if not isinstance(source, torch.nn.Module) or not isinstance(getattr(source, "yaml", None), dict):
        raise Unusable("foreign")
    convolution = load("nn.tasks").Conv
    if any(isinstance(part, convolution) and not hasattr(part, "bn") for part in source.modules()):
        raise Unusable("fused")
    try:
        return checkpoint, source, read_rows(source.float())
    except Exception as error:
        raise Unusable("unreadable", describe(error)) from error


def _both_find_objects(source: Any, kind: Kind) -> bool:
    """Tell whether the two heads have the same class branches, as those for boxes, masks and keypoints do."""
    detector = load("nn.tasks").DetectionModel
    return isinstance(source, detector) and issubclass(kind.model_class, detector)


def _set_by_data(source: Any, config: Config, kind: Kind) -> Config:
    """Return the source's values for what training takes from the data. Until then, they let more tensors arrive."""
    values = {}
    if classes := len(getattr(source, "names", ())) or source.yaml.get("nc"):
        values["nc"] = classes
    if "kpt_shape" in source.yaml and "kpt_shape" in config:
        values["kpt_shape"] = source.yaml["kpt_shape"]
    # A classifier goes by its yaml, and so did every model in the releases that call this `ch`.
    if "channels" in source.yaml and "ch" not in config and kind.task != "classify":
        values["channels"] = source.yaml["channels"]
    return values


def _ensure_same_scale(source: Config, ours: Config) -> None:
    their_multiples, our_multiples = _multiples(source), _multiples(ours)
    letters = source.get("scale"), ours.get("scale")
    other_letter = all(letters) and letters[0] != letters[1]  # m and l differ in depth alone
    if their_multiples[1] != our_multiples[1] or (other_letter and their_multiples != our_multiples):
        raise Unusable("scale", f"{_describe_scale(source)}, and the model has {_describe_scale(ours)}")


def _multiples(config: Config) -> list[float]:
    """Return the depth, the width and, if there is one, the most channels."""
    scales = config.get("scales")
    if scales:
        return list(scales[config.get("scale") or next(iter(scales))])
    return [config.get("depth_multiple", 1.0), config.get("width_multiple", 1.0)]


def _describe_scale(config: Config) -> str:
    depth, width = _multiples(config)[:2]
    name = f"scale {config['scale']}" if config.get("scale") else "a scale"
    return f"{name} (depth {depth}, width {width})"
