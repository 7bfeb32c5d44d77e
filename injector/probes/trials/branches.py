"""Try a branch for `parse_model` on the row that failed, before it is given as the cure."""

from __future__ import annotations

import ast
import contextlib
import copy
from typing import Any

import torch

from .building import Build

SIDE = 32  # of the map, where building stopped before any was seen


def branch_works(build: Build, row: int, branch: str) -> bool:
    """Tell whether the row then builds, runs, and gives as many channels as the branch records."""
    scope = dict(build.scopes[row])
    try:
        source = scope["f"] if scope["f"] >= 0 else row + scope["f"]
        scope["ch"] = scope["ch"][: max(row, 1)]  # the parser has since added the later rows
        scope["args"] = [_evaluated(each, scope) for each in copy.deepcopy(build.written[row][3])]
        shape = build.rows[source]["shape"] or [scope["ch"][scope["f"]], SIDE, SIDE]
        exec(branch, dict(vars(build.tasks)), scope)
        with torch.no_grad():
            output = scope["m"](*scope["args"]).eval()(torch.rand(1, *shape))
        return bool(output.shape[1] == scope["c2"])
    except Exception:
        return False


def _evaluated(argument: Any, scope: dict[str, Any]) -> Any:
    if isinstance(argument, str):
        with contextlib.suppress(ValueError, SyntaxError):
            return scope[argument] if argument in scope else ast.literal_eval(argument)
    return argument
