"""`check`'s first probe: build each model, try it, and save it for the second."""

from __future__ import annotations

from typing import Callable, Iterable

import torch

from ..messages.trials import FoundFault, TrialResults, TriedModel, TryAnswer, TryJob, TryRequest
from ..target import describe, load
from . import inference, precision, training
from .branches import branch_works
from .building import SIZE, Build, loaded_by_name
from .faults import Fault, Untestable, running_row
from .optimizers import optimizer_steps
from .row_compare import RowComparer
from .twins import unchanged_blocks


def main(request: TryRequest) -> TryAnswer:
    try:
        load("nn.tasks")
    except Exception as error:
        return {"import_error": describe(error), "models": []}
    return {"import_error": None, "models": [build_and_try(job) for job in request["jobs"]]}


def build_and_try(job: TryJob) -> TriedModel:
    build = Build(job["config"])
    if build.failure and (row := build.failure["row"]) in build.scopes:
        build.failure["working_branches"] = [each for each in job["branches"][row] if branch_works(build, row, each)]
    return {
        "rows": build.rows,
        "loaded": loaded_by_name(job["path"]) if job["path"] else None,
        "failure": build.failure,
        "results": None if build.failure else _try(build, job),
    }


class Tally:
    """Run trials, and keep what came of each."""

    def __init__(self) -> None:
        self.passed: list[str] = []
        self.faults: list[FoundFault] = []
        self.untested: dict[str, str] = {}

    def run(self, name: str, trial: Callable[[], Iterable[Fault]]) -> bool:
        """Return whether the trial found no fault."""
        faults: list[Fault] = []
        try:
            for fault in trial():
                faults.append(fault)  # one by one, since the trial may yet raise
        except Untestable as reason:
            self.untested[name] = str(reason)
        except Fault as fault:
            faults.append(fault)
        except Exception as error:
            faults.append(Fault("raises", running_row(error), describe(error)))
        self.faults += [fault.found_by(name) for fault in faults]
        if not faults and name not in self.untested:
            self.passed.append(name)
        return not faults


def _try(build: Build, job: TryJob) -> TrialResults:
    model, tally = build.model, Tally()
    quadratic_bytes: list[float] = []
    tally.run("channels", lambda: training.empty_parameters(model))
    takes_oblong = tally.run("non-square input", lambda: inference.non_square(build))
    if tally.run("deep copy", lambda: training.deep_copy(model)):
        _try_copies(tally, build, job, inference.oblong_size(model) if takes_oblong else (SIZE, SIZE))
        try:
            quadratic_bytes = training.quadratic_bytes(model, job["size"])
        except Untestable as reason:
            tally.untested["memory growth"] = str(reason)
        except Exception as error:
            tally.untested["memory growth"] = describe(error)
    else:
        tally.untested["the other tests"] = "each needs a copy of the model"
    return {
        "passed": tally.passed,
        "faults": tally.faults,
        "untested": tally.untested,
        "saved": "save" in tally.passed,
        "quadratic_bytes": quadratic_bytes,
        "classes": [sorted({type(part).__name__ for part in layer.modules()}) for layer in model.model],
        "gpus": torch.cuda.device_count(),
    }


def _try_copies(tally: Tally, build: Build, job: TryJob, size: tuple[int, int]) -> None:
    try:
        comparer = RowComparer(build.model, size)
    except Exception as error:
        tally.untested["the other tests"] = f"on random features, the model raises {describe(error)}"
        return
    tally.run("derived blocks", lambda: unchanged_blocks(build, job["parents"]))

    step = training.TrainingStep(build.model, build.config, comparer.images)
    tally.run("training step", step.take)
    if step.without_loss:
        tally.untested["the loss"] = step.without_loss
    if step.has_gradients:
        tally.run("optimizers", lambda: optimizer_steps(step.model, build.config))
    else:
        tally.untested["optimizers and autocast"] = "the training step fails without them too"

    if not tally.run("save", lambda: training.saving(build.model, job["checkpoint"])):
        tally.untested["reload"] = "the model could not be saved"
    tally.run("inplace", lambda: inference.in_place(comparer))
    tally.run("fuse", lambda: inference.fusing(comparer))
    tally.run("export mode", lambda: inference.export_mode(comparer))
    tally.run("channels-last", lambda: inference.channels_last(comparer))
    tally.run("half precision", lambda: precision.half_precision(comparer))
    if step.has_gradients:
        tally.run("autocast", lambda: precision.autocast(comparer))
