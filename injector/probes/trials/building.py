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

from ..messages import Config
from ..messages.trials import BuildFailure, LoadedByName, SeenRow
from ..models import build, input_channels
from ..row_hooks import after_each_row
from ..target import describe, load
from .faults import running_row

SIZE = 256  # as in ultralytics' own stride measurement


class Build:
    def __init__(self, config: Config) -> None:
        self.config, self.tasks = config, load("nn.tasks")
        self.calls: dict[int, tuple[Any, ...]] = {}
        self.scopes: dict[int, dict[str, Any]] = {}  # the parser's variables at each row
        self.written = config["backbone"] + config.get("backbone2", []) + config["head"]
        self.rows = [
            SeenRow(call=None, recorded_width=None, shape=None, stride=None, returns=None) for _ in self.written
        ]
        self.failure: BuildFailure | None = None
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
                self.failure = {
                    "row": row,
                    "running": running is not None,
                    "error": describe(error),
                    "working_branches": [],
                }

    def _watch_parser(self) -> None:
        parse_model = self.tasks.parse_model

        def parse_and_hook(*arguments: Any, **keywords: Any) -> Any:
            parsed = parse_model(*arguments, **keywords)
            self._watching.enter_context(after_each_row(parsed[0][: len(self.rows)], self._note_output))
            return parsed

        self._watching.enter_context(mock.patch.object(self.tasks, "parse_model", parse_and_hook))
        for name in {row[2] for row in self.written}:
            block = getattr(nn, name[3:], None) if name.startswith("nn.") else getattr(self.tasks, name, None)
            if isinstance(block, type) and issubclass(block, nn.Module):
                self._watching.enter_context(mock.patch.object(block, "__init__", self._noting(block.__init__)))

    def _noting(self, constructor: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(constructor)
        def note_call(layer: Any, *arguments: Any, **keywords: Any) -> None:
            frame: Any = sys._getframe(1)
            frame = frame.f_back if frame.f_code.co_name in ("<genexpr>", "<listcomp>") else frame
            if self._is_parser(frame) and frame.f_locals["i"] < len(self.rows):
                index, width = frame.f_locals["i"], frame.f_locals.get("c2")
                self.calls[index], self.scopes[index] = arguments, dict(frame.f_locals)
                self.rows[index]["call"] = json.loads(json.dumps(arguments, default=repr, skipkeys=True))
                self.rows[index]["recorded_width"] = width if type(width) is int else None
            constructor(layer, *arguments, **keywords)

        return note_call

    def _note_output(self, index: int, output: Any) -> None:
        row = self.rows[index]
        if isinstance(output, torch.Tensor):
            row["shape"] = list(output.shape[1:])
            row["stride"] = SIZE / output.shape[2] if output.dim() == 4 else None
        elif isinstance(output, (list, tuple)):
            row["returns"] = f"{type(output).__name__} of {len(output)}"
        else:
            row["returns"] = type(output).__name__

    def _is_parser(self, frame: Any) -> bool:
        return frame.f_globals is vars(self.tasks) and "i" in frame.f_locals and "parse" in frame.f_code.co_name

    def _row_in_parser(self, error: Exception) -> int | None:
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        return next((frame.f_locals["i"] for frame in frames if self._is_parser(frame)), None)


def loaded_by_name(path: str) -> LoadedByName | None:
    """Return the scale and the rows that the target's own loader finds under a file name."""
    tasks = load("nn.tasks")
    if not inspect.isfunction(getattr(tasks, "yaml_model_load", None)):
        return None
    try:
        config = tasks.yaml_model_load(path)
        rows = [row[:3] for row in config["backbone"] + config["head"]]
    except Exception as error:
        return {"error": describe(error), "scale": None, "rows": []}
    return {"error": None, "scale": config.get("scale"), "rows": rows}
