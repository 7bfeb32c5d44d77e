"""The first of `check`'s two processes: build each model, try it, and save it for the second."""

from __future__ import annotations

from typing import Any, Callable, Iterable

from ..target import describe, load
from . import inference, precision, training
from .bench import Bench
from .building import SIZE, Build, loaded_by_name
from .faults import Fault, Untestable, running_row
from .twins import unchanged_blocks


def main(request: dict[str, Any]) -> dict[str, Any]:
    try:
        load("nn.tasks")
    except Exception as error:
        return {"import_error": describe(error)}
    return {"models": [examine(job) for job in request["jobs"]]}


def examine(job: dict[str, Any]) -> dict[str, Any]:
    build = Build(job["config"])
    answer = {"rows": build.rows, "failure": build.failure, "loaded": job["path"] and loaded_by_name(job["path"])}
    if build.model is None:
        return answer
    trials = Trials()
    trials.run_all(build, job)
    classes = [sorted({type(part).__name__ for part in layer.modules()}) for layer in build.model.model]
    return {**answer, **vars(trials), "classes": classes}


class Trials:
    def __init__(self) -> None:
        self.passed: list[str] = []
        self.faults: list[dict[str, Any]] = []
        self.untested: dict[str, str] = {}
        self.quadratic_bytes: list[float] = []

    def run_all(self, build: Build, job: dict[str, Any]) -> None:
        model = build.model
        self.run("widths", lambda: training.empty_parameters(model))
        oblong = self.run("non-square input", lambda: inference.non_square(build))
        if not self.run("deep copy", lambda: training.deep_copy(model)):
            return  # each of the other trials works on a copy
        try:
            bench = Bench(model, inference.oblong_size(model) if oblong else (SIZE, SIZE))
        except Exception as error:
            self.untested["the other trials"] = f"fed random features, the model raises {describe(error)}"
            return
        self.run("derived blocks", lambda: unchanged_blocks(build, job["parents"]))
        self.run("training step", lambda: training.training_step(bench))
        self.run("save", lambda: training.saving(bench, job["checkpoint"]))
        self.run("fuse", lambda: inference.fusing(bench))
        self.run("export mode", lambda: inference.export_mode(bench))
        self.run("channels-last", lambda: inference.channels_last(bench))
        self.run("half precision", lambda: precision.half_precision(bench))
        if any(fault["trial"] == "training step" and fault["kind"] in ("backward", "raises") for fault in self.faults):
            self.untested["autocast"] = "the training step fails without it too"
        else:
            self.run("autocast", lambda: precision.autocast(bench))
        if job["onnx"]:
            from .exporting import onnx  # it needs onnxruntime

            self.run("onnx", lambda: onnx(bench))
        try:
            self.quadratic_bytes = training.quadratic_bytes(model, job["size"])
        except Exception as error:
            self.untested["memory growth"] = str(error) if isinstance(error, Untestable) else describe(error)

    def run(self, name: str, trial: Callable[[], Iterable[Fault]]) -> bool:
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
        self.faults += [{**fault.as_json(), "trial": name} for fault in faults]
        self.passed += [] if faults or name in self.untested else [name]
        return not faults
