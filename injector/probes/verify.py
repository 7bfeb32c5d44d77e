"""Build the stock model, and build and run each new class through the target's own parser."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from .measure import measure
from .messages import Config
from .messages.verify import TRIAL_WIDTH, NewClass, Outcome, Trial, VerifyAnswer, VerifyRequest, YamlRow
from .models import build, count_parameters, input_channels
from .target import describe, load

SCALES = ("n", "m")  # on either side of the parser's scale rules
STOCK_SIZE = 64  # the least that every stock stride divides


def main(request: VerifyRequest) -> VerifyAnswer:
    tasks = load("nn.tasks")
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)  # the models are tiny, and a second probe has the other core
    answer: VerifyAnswer = {"stock": None, "stock_error": None, "failures": [], "unproven": []}
    if request["stock"]:
        try:
            answer["stock"] = measure(request["stock"], STOCK_SIZE)
        except Exception as error:
            answer["stock_error"] = describe(error)

    bench = Bench(tasks, request["stock"] or {})
    for new in request["classes"]:
        if any(failure["key"] == new["key"] for failure in answer["failures"]):
            continue  # its host variants would only fail for the same cause
        try:
            for trial in new["trials"]:
                bench.run(trial)
        except ControlFailed as error:
            answer["unproven"].append(_outcome(new, str(error)))
        except Mismatch as error:
            answer["failures"].append(_outcome(new, str(error), error.size_factor))
        except Exception as error:
            answer["failures"].append(_outcome(new, describe(error)))
    return answer


def _outcome(new: NewClass, problem: str, size_factor: float | None = None) -> Outcome:
    return {"key": new["key"], "name": new["name"], "problem": problem, "size_factor": size_factor}


class Mismatch(Exception):
    """The new class builds, but not as it should."""

    def __init__(self, problem: str, size_factor: float | None = None) -> None:
        super().__init__(problem)
        self.size_factor = size_factor


class ControlFailed(Exception):
    """The same small model fails with a stock block too, so it proves nothing about ours."""


class Observed(NamedTuple):
    arguments: list[Any]
    output_shape: list[int]
    head_size: int


class Bench:
    def __init__(self, tasks: Any, stock: Config) -> None:
        self.tasks = tasks
        # A fork may require keys, or a fourth value in each scale.
        self.template = {"nc": 3, "depth_multiple": 1.0, "width_multiple": 0.25, **stock}
        self.controls: dict[str, Observed] = {}

    def run(self, trial: Trial) -> None:
        scales = self.template.get("scales") or {}
        for scale in [scale for scale in SCALES if scale in scales] or [next(iter(scales), "")]:
            expected, found = self._control(trial["stock"], scale), self._observe(trial["row"], scale)
            if trial["as_twin"]:
                for fact, ours, theirs in zip(Observed._fields, found, expected):
                    if ours != theirs:
                        what = fact.replace("_", " ")
                        raise Mismatch(f"at scale {scale}, {what} {ours}, where {trial['stock'][2]} has {theirs}")
            elif found.output_shape != expected.output_shape:
                factor = found.output_shape[-1] / expected.output_shape[-1]
                raise Mismatch(f"its output is {found.output_shape}, and should be {expected.output_shape}", factor)

    def _control(self, row: YamlRow, scale: str) -> Observed:
        key = f"{row} {scale}"
        if key not in self.controls:
            try:
                self.controls[key] = self._observe(row, scale)
            except Exception as error:
                raise ControlFailed(f"the stock {row[2]} fails too, with {describe(error)}") from error
        return self.controls[key]

    def _observe(self, row: YamlRow, scale: str) -> Observed:
        """Build a small detector around one row, and report what became of the row."""
        width = max([TRIAL_WIDTH, *row[3][:1]])
        stem = [[-1, 1, "Conv", [32, 5, 4]], [-1, 1, "Conv", [TRIAL_WIDTH, 3, 2]], [-1, 1, "Conv", [width, 3, 2]]]
        # The Conv after the row fails unless the parser has recorded the row's true width.
        head = [[-1, 1, "Conv", [32]], [[4], 1, "Detect", ["nc"]]]
        config = {**self.template, "scale": scale, "backbone": [*stem, row], "head": head}
        block = getattr(self.tasks, row[2])
        received, constructor = [], block.__init__

        def record(layer: Any, *arguments: Any, **keywords: Any) -> None:
            received.append(list(arguments))
            constructor(layer, *arguments, **keywords)

        block.__init__ = record
        try:
            model = build(config).eval()
        finally:
            block.__init__ = constructor
        layer, shapes = model.model[3], []
        if not any(type(part) is block for part in layer.modules()):
            raise Mismatch(f"the parser built a {type(layer).__name__} in its place")
        layer.register_forward_hook(lambda _, __, output: shapes.append(list(output.shape)))
        model(torch.rand(1, input_channels(config), 64, 96))
        return Observed(received[0], shapes[0], count_parameters(model.model[-1]))
