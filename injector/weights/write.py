"""The work of the `weights` command."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.backbones import backbone_name, has_own_backbone
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import Model, load_model
from yoloinject.model.losses import loss_line
from yoloinject.model.optimizer import FairTraining, fair_training
from yoloinject.plan.output import write_output
from yoloinject.progress import Progress, Step, ignore
from yoloinject.tables import ShownAsTable, Table
from yoloinject.weights.backbones import backbone_file
from yoloinject.weights.file_names import check_output, check_source
from yoloinject.weights.transfer import Job, RowTransfer, name_from_any_folder, transfer_weights

REOPEN_THEIR_YAML = ("YOLOWorld", "YOLOE")  # their trainers build from the file, not from the checkpoint's copy


@dataclass(frozen=True)
class Weights(ShownAsTable):
    """A checkpoint to train from."""

    path: Path
    verb: str  # what was done to the file: create, overwrite or identical
    task: str
    rows: list[RowTransfer]
    arrived: int  # tensors
    from_backbone: int  # those of them that are from the backbone's file
    total: int
    notes: list[str]
    warnings: list[str]
    fair: FairTraining

    def table(self) -> Table:
        headers = ("row", "module", "from", "arrived", "new", "notes")
        return Table(headers, [_line(row) for row in self.rows], right=("row", "arrived", "new"))


def write_weights(
    checkout: Checkout,
    python: Path,
    model: str | Path,
    *,
    source: str | Path | None = None,
    backbone: str | Path | bool = False,
    output: str | Path | None = None,
    force: bool = False,
    progress: Progress = ignore,
) -> Weights:
    """Write a checkpoint of `model`, with every tensor of the checkpoint `source` that has a place in it.

    `backbone` is a file with weights for its backbone, or True to have timm download its own.
    """
    if not (source or backbone):
        raise Refusal("no weights were named", "Give --from yolo11n.pt, or --backbone for a new backbone, or both.")
    variant = load_model(checkout, str(model))
    source, output = Path(source) if source else None, Path(output or f"{variant.name}.pt")
    named = None if isinstance(backbone, bool) else Path(backbone)
    if source:
        check_source(checkout, source, python)
    check_output(checkout, variant, filter(None, (source, named)), output)
    name, is_own = backbone_name(checkout, variant), has_own_backbone(checkout, variant)
    with tempfile.TemporaryDirectory() as scratch:
        file = backbone_file(checkout, python, variant, named, Path(scratch), progress) if backbone else None
        progress(Step("transfer", f"{shown(source) if source else name} to {variant.name}"))
        job = Job(variant, source, Path(scratch, "weights.pt"), backbone=file)
        [transfer] = transfer_weights(checkout, [job], python)
        notes = []
        if transfer.front_end in REOPEN_THEIR_YAML:
            _ensure_yaml_is_found(checkout, variant)
            notes.append(f"Keep {shown(variant.document.path)} where it is: this model's trainer opens it again.")
        verb = write_output(output, job.output.read_bytes(), force=force)
    if transfer.classes != variant.config.get("nc"):
        notes.append(f"It keeps the source's {transfer.classes} classes. Training takes the count from your data.")
    if line := loss_line(variant.document):
        notes.append(f"It trains with {line}.")
    warnings = transfer.warnings
    if name and not backbone and transfer.rows[0].new:
        option = "--backbone FILE if you have its weights" if is_own else "--backbone for timm's pretrained weights"
        warnings.append(f"the backbone, {name}, starts untrained. Add {option}.")
    if is_own and backbone and not variant.document.rows[0].arguments[1].get("normalize"):
        notes.append(
            "The backbone gets pixel values from 0 to 1. If its weights were trained on normalised images, as most "
            "ImageNet weights were, write the yaml again with --set normalize=true."
        )
    return Weights(
        path=output,
        verb=verb,
        task=transfer.task,
        rows=transfer.rows,
        arrived=transfer.arrived,
        from_backbone=transfer.from_backbone,
        total=transfer.total,
        notes=notes,
        warnings=warnings,
        fair=fair_training(checkout, variant),
    )


def _ensure_yaml_is_found(checkout: Checkout, model: Model) -> None:
    if not name_from_any_folder(Loader(checkout), model):
        raise Refusal(
            f"the trainer of {model.name} opens its yaml again, and would not find {model.document.path.absolute()}",
            "Move the yaml to a folder of its own, whose path has no digit before an n, s, m, l or x.",
        )


def _line(row: RowTransfer) -> tuple[object, ...]:
    origin = "" if row.source is None else str(row.source)
    if row.source_module not in ("", row.module):
        origin = f"{origin} {row.source_module}".lstrip()
    return row.index, row.module, origin, len(row.arrived), len(row.new), _notes(row)


def _notes(row: RowTransfer) -> str:
    notes = []
    if row.reordered:
        notes.append("channels reordered")
    if row.other_input:
        notes.append("other input")
    if row.left_out:
        notes.append(f"left out: {row.parts(row.left_out)}" if row.arrived else "left out")
    new = [name for name in row.new if name not in row.left_out]
    if new and row.arrived:
        notes.append(f"new: {row.parts(new)}")
    elif new or (row.source is None and not row.arrived):
        notes.append("new")
    return "; ".join(notes)
