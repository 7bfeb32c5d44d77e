"""Runs on this machine, one on each device."""

import os
from dataclasses import dataclass
from pathlib import Path

from yoloinject.errors import Refusal
from yoloinject.probe_process import Process
from yoloinject.probe_runner import PROBES
from yoloinject.probes.messages.training import RUN, RunAnswer
from yoloinject.study.schedule import PlannedRun

EVERY_GPU = ("gpu", "cuda")


def device_words(named: str) -> list[str]:
    return [word.strip().lower().removeprefix("cuda:") for word in named.split(",")]


def is_gpu(device: str) -> bool:
    return device.isdigit() or device in EVERY_GPU


def choose_devices(named: str | None, gpus: int, mps: bool, *, only_to_time: bool = False) -> list[str]:
    """Return the devices named; by default every GPU, or else the CPU.

    Where a cluster trains and this machine is `only_to_time` the models, it need not have the GPU that is named.
    """
    present = [str(index) for index in range(gpus)]
    default = present or ["cpu"]
    if named is None:
        return default
    known = [*present, "mps", "cpu"] if mps else [*present, "cpu"]
    devices = []
    for word in device_words(named):
        if word in known:
            devices.append(word)
        elif (word in EVERY_GPU and present) or (is_gpu(word) and only_to_time):
            devices += default
        else:
            raise Refusal(f"torch sees no device {word!r} on this machine", f"--device takes {', '.join(known)}.")
    return devices


def select(device: str) -> tuple[str, dict[str, str]]:
    """Return the trainer's `device` argument, and the variables that show a process that GPU alone.

    Given a number instead, older releases overwrite the variable, and take a GPU that a scheduler gave to another job.
    """
    if not device.isdigit():
        return device, {}
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return "", {"CUDA_VISIBLE_DEVICES": allowed.split(",")[int(device)].strip() if allowed else device}


@dataclass(frozen=True)
class Local:
    package: Path
    python: Path
    devices: list[str]

    @property
    def slots(self) -> int:
        return len(self.devices)

    @property
    def place(self) -> str:
        return f"device {','.join(self.devices)}"

    def start(self, run: PlannedRun, folder: Path, slot: int) -> Process[RunAnswer]:
        device, variables = select(self.devices[slot])
        return Process(
            RUN.name,
            {**run.request, "device": device},
            folder,
            python=self.python,
            probes=PROBES,
            package=self.package,
            online=True,
            variables=variables,
        )
