"""Runs on a Ray cluster. The checkout goes out and the results come back through Ray's object store."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

from yoloinject import probe_process
from yoloinject.console import warn
from yoloinject.errors import Refusal
from yoloinject.probe_process import Failed
from yoloinject.probe_runner import PROBES
from yoloinject.study import remote
from yoloinject.study.folder import Record
from yoloinject.study.schedule import RUN_PROBE, Job, above_the_bar

ATTEMPTS = 3
MOST_THREADS = 8  # ultralytics uses no more on a CPU
# People keep data sets, checkpoints and old runs inside their checkouts. Those stay at home.
SHIPPED = {".py", ".yaml", ".yml", ".so", ".pyd", ".cpp", ".cu", ".cuh", ".h"}


class Cluster:
    slots = 256  # runs on offer at one time; Ray starts each when there is room

    def __init__(self, package: Path, cpu_only: bool) -> None:
        for module in (probe_process, remote):
            ray.cloudpickle.register_pickle_by_value(module)
        self.package = package
        self.bundle = ray.put(bundle(package))
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        on_gpu = not cpu_only and any(node.get("GPU") for node in nodes)
        cores = min((int(node["CPU"]) for node in nodes if node.get("CPU")), default=1)
        needs = {"num_gpus": 1, "num_cpus": 1} if on_gpu else {"num_cpus": min(cores, MOST_THREADS)}
        self.device = "" if on_gpu else "cpu"  # Ray shows a worker its own GPU alone
        self.worker = ray.remote(**needs)(remote.Worker)

    def start(self, job: Job, folder: Path, slot: int) -> "RemoteRun":
        request = {**job.request, "device": self.device}
        weights = job.weights and ray.put(job.weights.read_bytes())
        hire = partial(self.worker.remote, self.bundle, weights, self.package.name, RUN_PROBE, request)
        return RemoteRun(job, folder, hire)


class RemoteRun:
    """A run on a worker, which starts again on another if that one dies."""

    def __init__(self, job: Job, folder: Path, hire: Callable[[], Any]) -> None:
        self.job, self.folder, self.hire = job, folder, hire
        self.attempts = 0
        self._start()

    def _start(self) -> None:
        self.attempts += 1
        self.progress = 0.0
        self.worker = self.hire()
        self.news = self.worker.poll.remote()

    def poll(self) -> Record | Failed | None:
        if not ray.wait([self.news], timeout=0)[0]:
            return None
        reply: Record | Failed | None
        try:
            self.progress, reply, archive = ray.get(self.news)
        except ray.exceptions.RayError as error:
            self.stop()
            if self.attempts == ATTEMPTS:
                (self.folder / "log.txt").write_text(str(error), encoding="utf-8")
                return Failed(f"the Ray worker died {ATTEMPTS} times ({type(error).__name__})")
            with above_the_bar():
                warn(f"the Ray worker died during {self.job.model}, seed {self.job.seed}. The run starts again.")
            self._start()
            return None
        if reply is None:
            self.news = self.worker.poll.remote()
        else:
            remote.unpack(archive, self.folder)
            self.stop()
        return reply

    def stop(self) -> None:
        ray.kill(self.worker)


def bundle(package: Path) -> bytes:
    files = {f"probes/{name}": path for name, path in remote.files_below(PROBES).items() if path.suffix == ".py"}
    for name, path in remote.files_below(package).items():
        if path.suffix in SHIPPED or name.startswith("assets/"):  # the trainer's AMP check reads an asset
            files[f"checkout/{package.name}/{name}"] = path
    return remote.pack(files)


@contextmanager
def connected(address: str) -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        if address not in ("auto", "local"):  # Ray itself would go on trying for minutes
            head = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((head.hostname, head.port or 10001), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        cure = "See that the cluster is up, and give --ray as auto, HOST:PORT or ray://HOST:PORT"
        raise Refusal(f"cannot join Ray at {address}: {cause}", f"{cure}.") from None
    try:
        yield
    finally:
        ray.shutdown()
