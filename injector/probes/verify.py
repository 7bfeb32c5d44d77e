"""Build the stock model, and build and run each new class through the target's own parser."""

from __future__ import annotations

from typing import Any

import torch

from .measure import measure
from .models import build, count_parameters, input_channels
from .target import describe, load

WIDTH = 256
SCALES = ("n", "m")  # on either side of the parser's scale rules
PARENT_ARGUMENTS: dict[str, list[list[Any]]] = {
    "C3k2": [[WIDTH, False], [WIDTH, True]],
    "A2C2f": [[WIDTH, False, -1]],
    "C2PSA": [[2 * WIDTH]],  # any narrower, and some releases give it no attention head
}


def main(request: dict[str, Any]) -> dict[str, Any]:
    tasks = load("nn.tasks")
    torch.set_grad_enabled(False)
    answer: dict[str, Any] = {"stock": None, "stock_error": None, "failures": [], "unproven": []}
    try:
        answer["stock"] = measure(request["stock"]) if request["stock"] else None
    except Exception as error:
        answer["stock_error"] = describe(error)
    trials = Trials(tasks, request["stock"] or {})
    failed = set()
    for row in request["classes"]:
        if row["key"] in failed:  # its host variants would only fail for the same cause
            continue
        try:
            trials.run(row)
        except ControlFailed as error:
            answer["unproven"].append(f"{row['name']}: {error}")
        except Exception as error:
            failed.add(row["key"])
            cause = str(error) if isinstance(error, Mismatch) else describe(error)
            answer["failures"].append(f"{row['name']}: {cause}")
    return answer


class Mismatch(Exception):
    """The new class builds, but not as it should."""


class ControlFailed(Exception):
    """The same small model fails with a stock block too, so it proves nothing about ours."""


class Trials:
    def __init__(self, tasks: Any, stock: dict[str, Any]) -> None:
        self.tasks = tasks
        # A fork may require keys, or a fourth value in each scale.
        self.template = {"nc": 3, "depth_multiple": 1.0, "width_multiple": 0.25, **stock}
        self.controls: dict[str, dict[str, Any]] = {}

    def run(self, row: dict[str, Any]) -> None:
        scales = self.template.get("scales") or {}
        for scale in [scale for scale in SCALES if scale in scales] or [next(iter(scales), "")]:
            if row["slot"] == "block":
                for arguments in PARENT_ARGUMENTS.get(row["twin"], [[WIDTH]]):
                    self._compare_twins(row, scale, arguments)
            else:
                self._compare_shapes(row, scale)

    def _compare_twins(self, row: dict[str, Any], scale: str, arguments: list[Any]) -> None:
        parent = self._control([-1, 3, row["twin"], arguments], scale)
        child = self._observe([-1, 3, row["name"], arguments], scale)
        for fact in ("arguments", "output shape", "head size"):
            if child[fact] != parent[fact]:
                raise Mismatch(f"at scale {scale}, {fact} {child[fact]}, where {row['twin']} has {parent[fact]}")

    def _compare_shapes(self, row: dict[str, Any], scale: str) -> None:
        name = row["name"]
        same: list[Any] = [2, 1, "Conv", [WIDTH]]
        ours, stock = {
            "layer": ([2, 1, name, []], same),
            "unit": ([2, 1, name, [WIDTH]], same),
            "conv": ([2, 1, name, [WIDTH]], same),
            "down": ([1, 1, name, [WIDTH]], same),
            "up": ([2, 1, name, []], [1, 1, "Conv", [WIDTH]]),
            "concat": ([[2, 2], 1, name, []], [[2, 2], 1, "Concat", [1]]),
            "sum": ([[2, 2], 1, name, []], same),
            "levels": ([[0, 1, 2], 1, name, [0]], same),
        }[row["slot"]]
        expected, found = self._control(stock, scale)["output shape"], self._observe(ours, scale)["output shape"]
        if found != expected:
            other = {expected[-1] // 2: "down", expected[-1] * 2: "up"}.get(found[-1])
            cure = f". Add it with --slot {other}" if other and row["slot"] not in ("down", "up") else ""
            raise Mismatch(f"its output is {found}, where the slot `{row['slot']}` calls for {expected}{cure}")

    def _control(self, row: list[Any], scale: str) -> dict[str, Any]:
        key = f"{row} {scale}"
        if key not in self.controls:
            try:
                self.controls[key] = self._observe(row, scale)
            except Exception as error:
                raise ControlFailed(f"the stock {row[2]} fails too, with {describe(error)}") from error
        return self.controls[key]

    def _observe(self, row: list[Any], scale: str) -> dict[str, Any]:
        """Build a small detector around one row, and report what became of the row."""
        width = max([WIDTH, *row[3][:1]])
        stem = [[-1, 1, "Conv", [32, 5, 4]], [-1, 1, "Conv", [WIDTH, 3, 2]], [-1, 1, "Conv", [width, 3, 2]]]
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
        return {"arguments": received[0], "output shape": shapes[0], "head size": count_parameters(model.model[-1])}
