"""Count the parameters and GFLOPs of some models."""

from __future__ import annotations

from typing import Any

from .costs import gflops
from .models import build, count_parameters


def main(request: dict[str, Any]) -> list[dict[str, Any]]:
    models = (build(config) for config in request["configs"])
    return [{"parameters": count_parameters(model), "gflops": gflops(model, request["size"])} for model in models]
