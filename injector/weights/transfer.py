"""Write the checkpoint with which a variant starts from another model's weights. Only the child opens a checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.lookup import Model
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages import Probe

REFUSALS = {
    "unreadable": "{source} cannot be loaded in this checkout: {detail}. Use a whole checkpoint, from a release and "
    "with modules that this checkout has.",
    "foreign": "{source} holds no ultralytics model with its yaml. Use a checkpoint that ultralytics saved.",
    "fused": "{source} is fused, so it has lost its batch norms. Use the checkpoint from before fuse() or export.",
    "scale": "{source} has {detail}. Use weights of the model's own scale.",
    "model": "{name} cannot be built: {detail}. `yoloinject check` says why.",
    "nothing": "no layer of {source} fits {name}. Use the weights of the model that it was made from.",
}


@dataclass(frozen=True)
class Job:
    model: Model
    source: Path
    output: Path  # written as it is: choosing a safe place is the caller's job
    seed: int = 0  # for the tensors that are new


@dataclass(frozen=True)
class RowTransfer:
    index: int
    module: str
    source: int | None  # the row that stands in its place in the source
    source_module: str
    arrived: list[str]  # the names of its tensors, within the row
    new: list[str]
    reordered: bool
    fault: str  # why the weights that arrived do not fit their input, if they do not


@dataclass(frozen=True)
class Transfer:
    rows: list[RowTransfer]
    classes: int  # the source's count, which the checkpoint keeps
    offered: int  # the tensors in the source

    @property
    def arrived(self) -> int:
        return sum(len(row.arrived) for row in self.rows)

    @property
    def total(self) -> int:
        return self.arrived + sum(len(row.new) for row in self.rows)

    @property
    def loses_most(self) -> bool:
        """Tell whether under half of the source's tensors found a place, as when it is of another family."""
        return self.arrived < self.offered / 2


def transfer_weights(checkout: Checkout, jobs: Sequence[Job], python: Path) -> list[Transfer]:
    """Write each job's checkpoint, all in one child process."""
    request = {
        "hosts": {name: row.parent for name, (_, row) in checkout.injected_classes.items() if row.parent},
        "reordering": [
            name
            for name, (record, row) in checkout.injected_classes.items()
            if row.slot == "layer" and checkout.manifest(record.key).reorders
        ],
        "jobs": [
            {
                "config": job.model.config,
                "name": f"{job.model.name}.yaml",
                # Given a bare name, ultralytics deletes a damaged file in order to download it again.
                "source": str(job.source.absolute()),
                "output": str(job.output),
                "seed": job.seed,
            }
            for job in jobs
        ],
    }
    answers = run_probe(Probe[Any, Any]("transfer.carry"), request, checkout.package, python, timeout=600 * len(jobs))
    refusals = [
        REFUSALS[answer["refusal"]].format(source=shown(job.source), name=job.model.name, detail=answer["detail"])
        for job, answer in zip(jobs, answers, strict=True)
        if "refusal" in answer
    ]
    if refusals:
        raise Refusal("\n".join(dict.fromkeys(refusals)))
    return [
        Transfer([RowTransfer(**row) for row in each["rows"]], each["classes"], each["offered"]) for each in answers
    ]
