"""Build a model while watching the target's own parser: what it passes to each row, and what each row returns."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
import sys
import traceback
from typing import Any, Callable
from unittest import mock

import torch
from torch import nn

from ..models import build, input_channels
from ..target import describe, load
from .faults import running_row

SIZE = 256  # as in ultralytics' own stride measurement


class Build:
    def __init__(self, config: dict[str, Any]) -> None:
        self.config, self.tasks = config, load("nn.tasks")
        self.calls: dict[int, tuple[Any, ...]] = {}
        self.rows: dict[int, dict[str, Any]] = {}
        self.failure: dict[str, Any] | None = None
        self.model: Any = None
        torch.manual_seed(0)
        with contextlib.ExitStack() as self._watching:
            self._watch_parser()
            try:
                model = build(config).eval()
                with torch.no_grad():
                    model(torch.rand(1, input_channels(config), SIZE, SIZE))
                self.model = model
            except Exception as error:
                running = running_row(error)
                row = self._row_in_parser(error) if running is None else running
                self.failure = {"row": row, "running": running is not None, "error": describe(error)}

    def _watch_parser(self) -> None:
        parse_model = self.tasks.parse_model

        def parse_and_hook(*arguments: Any, **keywords: Any) -> Any:
            parsed = parse_model(*arguments, **keywords)
            for index, layer in enumerate(parsed[0]):
                self._watching.callback(layer.register_forward_hook(functools.partial(self._note_output, index)).remove)
            return parsed

        self._watching.enter_context(mock.patch.object(self.tasks, "parse_model", parse_and_hook))
        for name in {row[2] for row in self.config["backbone"] + self.config["head"]}:
            block = getattr(nn, name[3:], None) if name.startswith("nn.") else getattr(self.tasks, name, None)
            if isinstance(block, type) and issubclass(block, nn.Module):
                self._watching.enter_context(mock.patch.object(block, "__init__", self._noting(block.__init__)))

    def _noting(self, constructor: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(constructor)
        def note_call(layer: Any, *arguments: Any, **keywords: Any) -> None:
            frame: Any = sys._getframe(1)
            frame = frame.f_back if frame.f_code.co_name in ("<genexpr>", "<listcomp>") else frame
            if self._is_parser(frame):
                index = frame.f_locals["i"]
                self.calls[index] = arguments
                self.rows[index] = {
                    "call": json.loads(json.dumps(arguments, default=repr, skipkeys=True)),
                    "recorded_width": frame.f_locals.get("c2") if type(frame.f_locals.get("c2")) is int else None,
                }
            constructor(layer, *arguments, **keywords)

        return note_call

    def _note_output(self, index: int, layer: nn.Module, inputs: Any, output: Any) -> None:
        row = self.rows.setdefault(index, {})
        if isinstance(output, torch.Tensor):
            row["shape"] = list(output.shape[1:])
            row["stride"] = SIZE / output.shape[2] if output.dim() == 4 else None
        else:
            row["returns"] = type(output).__name__ + (f" of {len(output)}" if isinstance(output, (list, tuple)) else "")

    def _is_parser(self, frame: Any) -> bool:
        return frame.f_globals is vars(self.tasks) and "i" in frame.f_locals and "parse" in frame.f_code.co_name

    def _row_in_parser(self, error: Exception) -> int | None:
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        return next((frame.f_locals["i"] for frame in frames if self._is_parser(frame)), None)


def loaded_by_name(path: str) -> dict[str, Any] | None:
    """Return the scale and the rows that the target's own loader finds under a file name."""
    tasks = load("nn.tasks")
    if not inspect.isfunction(getattr(tasks, "yaml_model_load", None)):
        return None
    try:
        config = tasks.yaml_model_load(path)
        return {"scale": config.get("scale"), "rows": [row[:3] for row in config["backbone"] + config["head"]]}
    except Exception as error:
        return {"error": describe(error)}
