"""Train the missing runs, wherever they run, and keep each result as it comes."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from yoloinject.errors import Refusal
from yoloinject.probe_process import Failed
from yoloinject.probes.messages.training import RunAnswer, RunRequest
from yoloinject.progress import Progress, Step
from yoloinject.study import consistency
from yoloinject.study.code import Code
from yoloinject.study.failures import CHANGED, is_final
from yoloinject.study.folder import Study
from yoloinject.study.records import FailedRun, ScoredRun

POLL_SECONDS = 0.2


@dataclass(frozen=True)
class PlannedRun:
    model: str
    seed: int
    request: RunRequest


class Running(Protocol):
    folder: Path
    progress: float

    def poll(self) -> RunAnswer | Failed | None: ...
    def stop(self) -> None: ...


class Backend(Protocol):
    @property
    def slots(self) -> int: ...
    @property
    def place(self) -> str: ...

    def start(self, run: PlannedRun, folder: Path, slot: int) -> Running: ...


def missing_runs(study: Study, models: Sequence[str], seeds: int) -> list[tuple[str, int]]:
    """List the models and seeds still to train, seed by seed, so that a study cut short is balanced."""
    done = {
        (model, seed)
        for model in models
        for seed, run in study.runs(model).items()
        if isinstance(run, ScoredRun) or is_final(run.error)
    }
    return [(model, seed) for seed in range(seeds) for model in models if (model, seed) not in done]


def train(study: Study, runs: Sequence[PlannedRun], backend: Backend, package: Path, progress: Progress) -> None:
    waiting = deque(runs)
    running: dict[int, tuple[PlannedRun, Running]] = {}  # by slot
    started = time.monotonic()
    try:
        while waiting or running:
            code = None
            for slot in range(backend.slots):
                if waiting and slot not in running:
                    run = waiting.popleft()
                    code = code or Code(package)  # read afresh: a study takes days, and people edit meanwhile
                    running[slot] = run, _start(study, run, backend, slot, code)
            time.sleep(POLL_SECONDS)

            for slot, (run, process) in list(running.items()):
                answer = process.poll()
                if answer is None:
                    continue
                del running[slot]
                finished = len(runs) - len(waiting) - len(running)
                done = finished + sum(other.progress for _, other in running.values())
                left = timedelta(seconds=round((time.monotonic() - started) * (len(runs) - done) / done))
                subject = f"{run.model}, seed {run.seed} ({finished} of {len(runs)}, {left} left)"
                if isinstance(answer, Failed):
                    study.keep(run.model, FailedRun(run.seed, answer.error, like_baseline=True), process.folder)
                    progress(Step("failed", f"{subject}: {answer.error}"))
                else:
                    study.keep(run.model, ScoredRun(run.seed, **answer, like_baseline=True), process.folder)
                    progress(Step("trained", subject))

            finished = len(runs) - len(waiting) - len(running)
            done = finished + sum(process.progress for _, process in running.values())
            progress(Step("train", f"Run {min(finished + 1, len(runs))} of {len(runs)}", done / len(runs)))
    finally:
        for _, process in running.values():
            process.stop()


def _start(study: Study, run: PlannedRun, backend: Backend, slot: int, code: Code) -> Running:
    folder = study.new_workspace(run.model, run.seed)
    try:
        changes = consistency.training_code_changes(study, code)
        changes += consistency.model_code_changes(study.models[run.model], code)
    except Refusal as refusal:  # a file is no longer valid Python
        changes = [refusal.cause]
    if changes:
        return _NotStarted(folder, f"{CHANGED}: {consistency.listed(changes)}")
    return backend.start(run, folder, slot)


@dataclass
class _NotStarted:
    folder: Path
    error: str
    progress: float = 0

    def poll(self) -> Failed:
        (self.folder / "log.txt").write_text(f"{self.error}\n", encoding="utf-8")
        return Failed(self.error)

    def stop(self) -> None:
        """There is no process to stop."""
