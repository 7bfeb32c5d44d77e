"""Build and run models in a checkout's own process, for part_placements.py: `part_facts.py PACKAGE FOLDER`."""

import json
import os
import sys
import zlib
from pathlib import Path
from typing import Any

from yoloinject.probes import offline, settings, target

package, folder = map(Path, sys.argv[1:])
sys.path[0] = str(package.parent)
target.enter(target.Place(package, folder, os.getppid()))
offline.block_network()
settings.use_scratch_settings(package, folder)

import torch  # noqa: E402

from yoloinject.probes.models import build, kind_of  # noqa: E402

HEIGHT, WIDTH = 192, 320  # RT-DETR needs 300 positions, and YOLOv3-tiny has only P4 and P5


def shapes(value: Any) -> list[list[int]]:
    return [list(each.shape) for each in (value if isinstance(value, list) else [value])]


def facts(config: dict[str, Any]) -> dict[str, Any]:
    model = build(config).eval()
    rows = [{"structure": zlib.crc32(repr(layer).encode())} for layer in model.model]
    for row, layer in zip(rows, model.model, strict=True):
        layer.register_forward_pre_hook(lambda _, given, row=row: row.update(inputs=shapes(given[0])))
    with torch.no_grad():
        model(torch.zeros(1, 3, HEIGHT, WIDTH))
    head = model.model[-1]
    return {
        "error": None,
        "rows": rows,
        "task": kind_of(config).task,
        "strides": [HEIGHT // shape[2] for shape in rows[-1]["inputs"]],
        "class_branch": type(head.cv3[0][0]).__name__ if hasattr(head, "cv3") else None,
    }


def tried(config: dict[str, Any]) -> dict[str, Any]:
    try:
        return facts(config)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


torch.set_num_threads(1)
configs = json.loads((folder / "request.json").read_bytes())
(folder / "answer.json").write_text(json.dumps([tried(config) for config in configs]))
