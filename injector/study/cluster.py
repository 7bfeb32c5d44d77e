"""Runs on a Ray cluster. The checkout goes out and the results come back through Ray's object store."""

import logging
import os
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

from yoloinject import probe_process
from yoloinject.errors import Refusal
from yoloinject.probe_process import Failed
from yoloinject.probe_runner import PROBES
from yoloinject.probes.messages.training import RUN, RunAnswer
from yoloinject.progress import Progress, Step
from yoloinject.study import remote
from yoloinject.study.local import device_words, is_gpu
from yoloinject.study.schedule import PlannedRun

ATTEMPTS = 3
MOST_THREADS = 8  # ultralytics uses no more on a CPU
# People keep data sets, checkpoints and old runs inside their checkouts. Those stay at home.
SHIPPED = {".py", ".yaml", ".yml", ".so", ".pyd", ".cpp", ".cu", ".cuh", ".h"}


class Cluster:
    slots = 256  # runs on offer at one time; Ray starts each when there is room

    def __init__(self, package: Path, devices: str | None, used_gpu: bool, report: Progress) -> None:
        for module in (probe_process, remote):
            ray.cloudpickle.register_pickle_by_value(module)
        self.package, self.report = package, report
        self.bundle = ray.put(bundle(package))
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        needs, self.warnings = resources(nodes, devices, used_gpu)
        on_gpu = "num_gpus" in needs
        self.device = "" if on_gpu else "cpu"  # Ray shows a worker its own GPU alone
        self.place = "Ray, each on one GPU" if on_gpu else "Ray, on CPUs"
        self.worker = ray.remote(**needs)(remote.Worker)

    def start(self, run: PlannedRun, folder: Path, slot: int) -> "RemoteRun":
        request = {**run.request, "device": self.device}
        weights = ray.put(Path(file).read_bytes()) if (file := run.request["weights"]) else None
        hire = partial(self.worker.remote, self.bundle, weights, self.package.name, RUN.name, request)
        return RemoteRun(run, folder, hire, self.report)


def resources(
    nodes: Sequence[Mapping[str, float]], devices: str | None, used_gpu: bool
) -> tuple[dict[str, int], list[str]]:
    """Return what each run asks Ray for, and any warning.

    A cluster that scales to zero shows no GPU until one is asked for, so `used_gpu`, by earlier runs, counts too.
    """
    has_gpu = any(node.get("GPU") for node in nodes)
    wants_gpu = any(map(is_gpu, device_words(devices))) if devices else has_gpu or used_gpu
    if wants_gpu:
        waiting = "The cluster shows no GPU, so the runs wait until it starts one. To use its CPUs: --device cpu."
        return {"num_gpus": 1, "num_cpus": 1}, [] if has_gpu else [waiting]
    cores = min((int(node["CPU"]) for node in nodes if node.get("CPU")), default=1)
    on_cpus = "The cluster shows no GPU, so the runs use its CPUs. If it starts GPUs on demand, use --device gpu."
    return {"num_cpus": min(cores, MOST_THREADS)}, [] if devices else [on_cpus]


class RemoteRun:
    """A run on a worker, which starts again on another if that one dies."""

    def __init__(self, run: PlannedRun, folder: Path, hire: Callable[[], Any], report: Progress) -> None:
        self.run, self.folder, self.hire, self.report = run, folder, hire, report
        self.attempts = 0
        self._start()

    def _start(self) -> None:
        self.attempts += 1
        self.progress = 0.0
        self.worker = self.hire()
        self.news = self.worker.poll.remote()

    def poll(self) -> RunAnswer | Failed | None:
        if not ray.wait([self.news], timeout=0)[0]:
            return None
        answer: RunAnswer | str | None
        try:
            self.progress, answer, archive = ray.get(self.news)
        except ray.exceptions.RayError as error:
            return self._start_again(error)
        if answer is None:
            self.news = self.worker.poll.remote()
            return None
        remote.unpack(archive, self.folder)
        self.stop()
        return Failed(answer) if isinstance(answer, str) else answer

    def _start_again(self, error: Exception) -> Failed | None:
        self.stop()
        if self.attempts == ATTEMPTS:
            (self.folder / "log.txt").write_text(str(error), encoding="utf-8")
            return Failed(f"the Ray worker died {ATTEMPTS} times ({type(error).__name__})")
        died = f"the Ray worker died during {self.run.model}, seed {self.run.seed}. The run starts again."
        self.report(Step("warning", died))
        self._start()
        return None

    def stop(self) -> None:
        ray.kill(self.worker)


def bundle(package: Path) -> bytes:
    files = {f"probes/{name}": path for name, path in remote.files_below(PROBES).items() if path.suffix == ".py"}
    for name, path in remote.files_below(package).items():
        if path.suffix in SHIPPED or name.startswith("assets/"):  # the trainer's AMP check reads an asset
            files[f"checkout/{package.name}/{name}"] = path
    return remote.pack(files)


def require_reachable(address: str) -> None:
    """Refuse a cluster that is down. Ray itself would go on trying for minutes."""
    if address in ("auto", "local"):
        return
    try:
        head = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((head.hostname, head.port or 10001), timeout=10).close()
    except (OSError, ValueError) as error:
        raise _cannot_join(address, error) from None


@contextmanager
def connected(address: str) -> Iterator[None]:
    require_reachable(address)
    if ray.is_initialized():  # in a notebook; Ray has one connection for each process
        raise Refusal("this process has joined a Ray cluster already", "Call ray.shutdown() first.")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise _cannot_join(address, error) from None
    try:
        yield
    finally:
        ray.shutdown()


def _cannot_join(address: str, error: Exception) -> Refusal:
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    cure = "Check that the cluster is up, and give --ray as auto, HOST:PORT or ray://HOST:PORT."
    return Refusal(f"cannot join Ray at {address}: {cause}", cure)
