"""Run the missing jobs, wherever they run, and keep each result as it comes."""

import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

from yoloinject.console import report
from yoloinject.probe_process import Failed
from yoloinject.study.failures import is_final
from yoloinject.study.folder import Record, Study

RUN_PROBE = "training.run"


@dataclass(frozen=True)
class Job:
    model: str
    seed: int
    request: dict[str, Any]
    weights: Path | None = None


class Running(Protocol):
    folder: Path
    progress: float

    def poll(self) -> Record | Failed | None: ...
    def stop(self) -> None: ...


class Backend(Protocol):
    @property
    def slots(self) -> int: ...

    def start(self, job: Job, folder: Path, slot: int) -> Running: ...


def missing_jobs(study: Study, models: Sequence[str], seeds: int, shared: dict[str, Any]) -> list[Job]:
    """List the runs still to do, seed by seed, so that a study cut short is balanced."""
    settings = study.settings
    expected = {"code": settings["training code"], "splits": settings["data"]["splits"]}
    done = {
        (model, seed)
        for model in models
        for seed, run in study.runs(model).items()
        if "scores" in run or is_final(run["error"])
    }
    return [
        Job(model, seed, {**shared, **expected, **study.models[model], "name": model, "seed": seed})
        for seed in range(seeds)
        for model in models
        if (model, seed) not in done
    ]


def run_jobs(study: Study, jobs: Sequence[Job], backend: Backend) -> None:
    waiting = deque(jobs)
    running: dict[int, tuple[Job, Running]] = {}
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
    # The bar is for terminals. A log gets one line for each run, with the time left.
    with tqdm(total=len(jobs), bar_format=layout, smoothing=0, miniters=0, leave=False, disable=None) as bar:
        started = time.monotonic()
        try:
            while waiting or running:
                for slot in range(backend.slots):
                    if waiting and slot not in running:
                        job = waiting.popleft()
                        running[slot] = job, backend.start(job, study.new_workspace(job.model, job.seed), slot)
                time.sleep(0.2)
                ended = [(*running.pop(slot), reply) for slot in list(running) if (reply := running[slot][1].poll())]
                finished = len(jobs) - len(waiting) - len(running)
                done = finished + sum(run.progress for _, run in running.values())
                for job, run, reply in ended:
                    study.keep(
                        job.model, job.seed, {"error": reply.error} if isinstance(reply, Failed) else reply, run.folder
                    )
                    left = tqdm.format_interval((time.monotonic() - started) * (len(jobs) - done) / done)
                    with above_the_bar():
                        _announce(job, reply, f"{finished} of {len(jobs)}, {left} left")
                bar.set_description_str(f"Run {min(finished + 1, len(jobs))} of {len(jobs)}", refresh=False)
                bar.update(done - bar.n)
        finally:
            for _, run in running.values():
                run.stop()


def above_the_bar() -> AbstractContextManager[None]:
    """Make room for a line while runs are under way."""
    room: AbstractContextManager[None] = tqdm.external_write_mode(sys.stderr)
    return room


def _announce(job: Job, reply: Record | Failed, standing: str) -> None:
    if isinstance(reply, Failed):
        report("failed", f"{job.model}, seed {job.seed} ({standing}): {reply.error}", "red")
    else:
        report("trained", f"{job.model}, seed {job.seed} ({standing})")
