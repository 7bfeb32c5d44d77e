"""Write the checkpoints with which variants start from another model's weights. Only the probe opens a checkpoint."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import STEM
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import Model, find_origin
from yoloinject.probe_runner import TIMEOUT, run_probe
from yoloinject.probes.messages.transfer import TRANSFER, Carried, Reason, Refused, TransferJob, TransferRequest

REFUSALS: dict[Reason, tuple[str, str]] = {
    "unreadable": (
        "{source} cannot be loaded in this checkout: {detail}",
        "Use a complete checkpoint. This checkout must have all of its modules.",
    ),
    "foreign": ("{source} holds no ultralytics model with its yaml", "Use a checkpoint that ultralytics saved."),
    "fused": ("{source} is fused, so it has lost its batch norms", "Use the checkpoint from before fuse() or export."),
    "scale": ("{source} has {detail}", "Use weights of the model's own scale."),
    "model": ("{name} cannot be built: {detail}", "`yoloinject check` says why."),
    "nothing": ("no layer of {source} fits {name}", "Use the weights of the model that it was made from."),
    "backbone": (
        "timm cannot load {backbone} into the backbone of {name}: {detail}",
        "After --backbone, give a file with timm's weights for the same model. A YOLO checkpoint goes after --from.",
    ),
    "own backbone": (
        "{backbone} cannot be loaded into the backbone of {name}: {detail}",
        "Give --backbone a file from `torch.save(model.state_dict(), FILE)`. A YOLO checkpoint goes after --from.",
    ),
}
LACKS_INJECTED_FILE = re.compile(rf"\.{STEM}(\w+)'")
PARTS_SHOWN = 4


@dataclass(frozen=True)
class Job:
    model: Model
    source: Path | None  # a checkpoint; without one, only the backbone is filled
    output: Path  # written as it is: choosing a safe place is the caller's job
    seed: int = 0  # for the tensors that are new
    backbone: Path | None = None  # from `backbone_file`; it wins over the source


@dataclass(frozen=True)
class RowTransfer:
    index: int
    module: str
    source: int | None  # the row that stands in its place in the source
    source_module: str
    arrived: list[str]  # the names of its tensors, within the row
    new: list[str]
    left_out: list[str]  # those of the new ones that the source has, but that would read the wrong channels
    reordered: bool
    other_input: bool  # some of its input comes from another layer than in the source

    def parts(self, tensors: Sequence[str]) -> str:
        """Name the largest parts of the row that hold only such tensors."""
        others = [name for name in (*self.arrived, *self.new) if name not in tensors]
        mixed = {path for name in others for path in _paths(name)}
        largest = (next(path for path in _paths(name) if path not in mixed) for name in tensors)
        parts = list(dict.fromkeys(largest))
        return ", ".join([*parts[:PARTS_SHOWN], "..."] if len(parts) > PARTS_SHOWN else parts)


@dataclass(frozen=True)
class Transfer:
    job: Job
    rows: list[RowTransfer]
    task: str
    front_end: str  # the class with which ultralytics loads it: YOLO, RTDETR, YOLOWorld, ...
    classes: int  # in the checkpoint
    offered: int  # the tensors in the source
    from_own_family: bool  # the model is a variant, and the source has the backbone of its base
    spare: list[str]  # the tensors in the backbone's file that have no layer in it

    @property
    def arrived(self) -> int:
        return sum(len(row.arrived) for row in self.rows)

    @property
    def from_backbone(self) -> int:
        """Return how many of the tensors that arrived are from the backbone's file."""
        return len(self.rows[0].arrived) if self.job.backbone else 0

    @property
    def total(self) -> int:
        return self.arrived + sum(len(row.new) for row in self.rows)

    @property
    def warnings(self) -> list[str]:
        """Say which of the source's weights the user would expect to arrive, and did not."""
        model = self.job.model
        warnings = [
            f"row {row.index} ({row.module}) gets its channels in another order, and the trained weights of "
            f"{row.parts(row.left_out) if row.arrived else 'the row'} cannot be reordered to match. They are left "
            "out, and start untrained."
            for row in self.rows
            if row.left_out
        ]
        if self.job.backbone and (first := self.rows[0]).new:
            warnings.append(
                f"{shown(self.job.backbone)} has nothing that fits {len(first.new)} of the backbone's "
                f"{len(first.new) + len(first.arrived)} tensors. These start untrained: {first.parts(first.new)}"
            )
        if self.job.backbone and self.spare:
            warnings.append(
                f"the backbone has no layer for {len(self.spare)} tensors in {shown(self.job.backbone)}, such as "
                f"{self.spare[0]}. Unless they are a classifier's, the file may be for a model of another size."
            )
        carried = self.arrived - self.from_backbone
        if self.job.source and carried < self.offered / 2 and not self.from_own_family:
            warnings.append(
                f"only {carried} of the {self.offered} tensors in {shown(self.job.source)} fit into "
                f"{model.name}. If it is of another family or size, use the weights of "
                f"{model.base or 'the base model'}."
            )
        return warnings


def transfer_weights(checkout: Checkout, jobs: Sequence[Job], python: Path) -> list[Transfer]:
    """Write each job's checkpoint, all in one child process."""
    loader = Loader(checkout)
    request = TransferRequest(hosts=hosts_of(checkout), jobs=[_message(loader, job) for job in jobs])
    answers = run_probe(TRANSFER, request, checkout.package, python, timeout=TIMEOUT * len(jobs))
    transfers, refusals = [], []
    for job, answer in zip(jobs, answers, strict=True):
        if answer["outcome"] == "carried":
            transfers.append(_transfer(checkout, job, answer))
        else:
            refusals.append(_refusal(job, answer))
    if refusals:
        causes, cures = (dict.fromkeys(each) for each in zip(*refusals, strict=True))
        raise Refusal(";\n".join(causes), " ".join(cures))
    return transfers


def hosts_of(checkout: Checkout) -> dict[str, str]:
    """Return each injected class that is a variant of a stock block, with that block."""
    hosts = {
        name: row.parent or checkout.manifest(record.key).weights_of
        for name, (record, row) in checkout.injected_classes.items()
    }
    return {name: host for name, host in hosts.items() if host}


def name_from_any_folder(loader: Loader, model: Model) -> Path | None:
    """Return a name under which ultralytics opens the model's yaml, at its scale, whatever the current folder."""
    file = model.document.path.absolute()
    name = Path(model.name + file.suffix)
    is_stock = file.is_relative_to(loader.checkout.package)
    # A stock model's bare name also holds on another machine.
    for candidate in (name, file.parent / name) if is_stock else (file.parent / name,):
        opened = loader.opens(candidate)
        if opened and opened.absolute() == file:
            return candidate
    return None


def _message(loader: Loader, job: Job) -> TransferJob:
    yaml_file = name_from_any_folder(loader, job.model) or f"{job.model.name}.yaml"
    return TransferJob(
        config=job.model.config | {"yaml_file": str(yaml_file)},
        source=str(job.source.absolute()) if job.source else None,
        backbone=str(job.backbone.absolute()) if job.backbone else None,
        output=str(job.output.absolute()),
        seed=job.seed,
    )


def _transfer(checkout: Checkout, job: Job, answer: Carried) -> Transfer:
    # A new backbone and a new neck leave little to carry, even from the right source.
    origin = find_origin(checkout, job.model) if job.model.base else None
    origin_rows = origin.document.rows if origin else []
    backbone = [f"{row.module} {row.arguments[:1]}" for row in origin_rows if row.section == "backbone"]
    return Transfer(
        job,
        rows=[RowTransfer(**row) for row in answer["rows"]],
        task=answer["task"],
        front_end=answer["front_end"],
        classes=answer["classes"],
        offered=answer["offered"],
        from_own_family=backbone == answer["source_backbone"],
        spare=answer["spare"],
    )


def _refusal(job: Job, answer: Refused) -> tuple[str, str]:
    cause, cure = REFUSALS[answer["reason"]]
    source, backbone = (shown(file) if file else "" for file in (job.source, job.backbone))
    if answer["reason"] == "unreadable" and (lacking := LACKS_INJECTED_FILE.search(answer["detail"])):
        cure = f"It needs {lacking[1]}. Run `{command_line('yoloinject', 'add', source)}` first."
    return cause.format(source=source, backbone=backbone, name=job.model.name, detail=answer["detail"]), cure


def _paths(tensor: str) -> list[str]:
    """Return `m`, `m.0` and `m.0.weight` for `m.0.weight`."""
    words = tensor.split(".")
    return [".".join(words[:count]) for count in range(1, len(words) + 1)]
