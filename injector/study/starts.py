"""The checkpoints from which runs start, when there are pretrained weights."""

from collections.abc import Sequence
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import report, warn
from yoloinject.model.lookup import Model
from yoloinject.weights.transfer import Job, transfer_weights


def write_starts(
    runs: Sequence[tuple[Model, int]], source: Path, scratch: Path, checkout: Checkout, python: Path
) -> dict[tuple[str, int], Path]:
    """Write one for each model and seed. With one for all seeds, the new layers would always start alike."""
    jobs = [Job(model, source, scratch / f"start-{number}.pt", seed) for number, (model, seed) in enumerate(runs)]
    transfers = transfer_weights(checkout, jobs, python)
    for name, transfer in {job.model.name: each for job, each in zip(jobs, transfers, strict=True)}.items():
        report("weights", f"{name}: {transfer.arrived} of {transfer.total} tensors come from {source.name}")
        if transfer.warnings:
            warn(f"{source.name} fits {name} only in part. `yoloinject weights` shows where.")
    return {(job.model.name, job.seed): job.output for job in jobs}
