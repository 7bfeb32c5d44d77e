"""Runs on this machine, one on each device."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoloinject.errors import Refusal
from yoloinject.probe_process import Process
from yoloinject.probe_runner import PROBES
from yoloinject.study.schedule import RUN_PROBE, Job


def choose_devices(named: str | None, gpus: int, mps: bool) -> list[str]:
    """Return the devices named; by default every GPU, or else the CPU."""
    present = [str(index) for index in range(gpus)]
    if named is None:
        return present or ["cpu"]
    known = [*present, *(["mps"] if mps else []), "cpu"]
    devices = [word.strip().lower().removeprefix("cuda:") for word in named.split(",")]
    if unknown := [device for device in devices if device not in known]:
        raise Refusal(f"torch sees no device {unknown[0]!r} on this machine. --device takes {', '.join(known)}.")
    return devices


def only_gpu(device: str) -> dict[str, str]:
    """Return the variables that show a process one GPU, counted among those that this process may use.

    Given a number instead, older releases overwrite the variable, and take a GPU that a scheduler gave to another job.
    """
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"CUDA_VISIBLE_DEVICES": allowed.split(",")[int(device)].strip() if allowed else device}


@dataclass(frozen=True)
class Local:
    package: Path
    python: Path
    devices: list[str]

    @property
    def slots(self) -> int:
        return len(self.devices)

    def start(self, job: Job, folder: Path, slot: int) -> Process[Any]:
        request = {**job.request, "weights": job.weights and str(job.weights)}
        return self._launch(RUN_PROBE, request, folder, self.devices[slot])

    def ask(self, probe: str, request: Mapping[str, object]) -> Any:
        """Run another probe to its end, on the first device."""
        with tempfile.TemporaryDirectory() as scratch:
            process = self._launch(probe, request, Path(scratch), self.devices[0])
            try:
                return process.wait()
            finally:
                process.stop()

    def _launch(self, probe: str, request: Mapping[str, object], folder: Path, device: str) -> Process[Any]:
        request = {**request, "device": "" if device.isdigit() else device}
        variables = only_gpu(device) if device.isdigit() else {}
        return Process(
            probe,
            request,
            folder,
            python=self.python,
            probes=PROBES,
            package=self.package,
            online=True,
            variables=variables,
        )
