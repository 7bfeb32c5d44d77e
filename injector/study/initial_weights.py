"""The checkpoints from which runs start, when there are pretrained weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.model.lookup import Model
from yoloinject.progress import Progress, Step
from yoloinject.weights.transfer import Job, Transfer, transfer_weights


@dataclass(frozen=True)
class InitialWeights:
    files: dict[int, Path]  # by seed: with one file for all, the new layers would always start alike
    transfer: Transfer  # the same for every seed

    @property
    def warnings(self) -> list[str]:
        transfer, source = self.transfer, self.transfer.job.source
        if transfer.job.backbone and source:
            return [
                *transfer.warnings,
                f"its backbone starts from its own weights, and not from {source.name}. They may come from other "
                "data, which may explain a part of the difference.",
            ]
        return transfer.warnings

    @property
    def arrived(self) -> set[str]:
        """Name the tensors that are pretrained."""
        return {f"model.{row.index}.{tensor}" for row in self.transfer.rows for tensor in row.arrived}


def write_initial_weights(
    models: Mapping[str, Model],
    seeds: Mapping[str, Sequence[int]],
    source: Path | None,
    backbones: Mapping[str, Path],
    scratch: Path,
    checkout: Checkout,
    python: Path,
    progress: Progress,
) -> dict[str, InitialWeights]:
    """Write a checkpoint for each of the `seeds` of each model."""
    runs = [(name, seed) for name in seeds for seed in seeds[name]]
    if not runs:
        return {}
    jobs = [
        Job(models[name], source, scratch / f"start-{number}.pt", seed, backbones.get(name))
        for number, (name, seed) in enumerate(runs)
    ]
    transfers = dict(zip((name for name, _ in runs), transfer_weights(checkout, jobs, python), strict=True))
    written = {}
    for name, transfer in transfers.items():
        progress(Step("weights", f"{name}: {transfer.arrived} of {transfer.total} tensors are pretrained"))
        files = {job.seed: job.output for job in jobs if job.model.name == name}
        written[name] = InitialWeights(files, transfer)
    return written
