"""Hash whatever decides a run's result. Studies store these hashes, so their recipes must never change."""

from __future__ import annotations

import ast
import functools
import hashlib
import sys
from pathlib import Path
from typing import Any, Iterable

import numpy as np


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def read(path: Path) -> str:
    """Read source with any encoding and any line ends."""
    return path.read_text(encoding="latin-1")


def training_code(package: Path) -> str:
    """Hash the losses, the augmentation, the trainer and so on: all but `nn`, where adding a module makes its edits."""
    names = sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py"))
    return digest(digest([name, read(package / name)]) for name in names if not name.startswith("nn/"))


def model_sources(model: Any, package: Path) -> dict[str, str]:
    """Hash the injected files and the other classes that a model uses, and the shapes that the parser gave it."""
    hashes = {"layers": digest(f"{name} {list(tensor.shape)}" for name, tensor in model.state_dict().items())}
    for kind in {kind for module in model.modules() for kind in type(module).__mro__}:
        path = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
        if package in path.parents:
            name = path.relative_to(package).as_posix()
            if path.name.startswith("injected_"):
                hashes[name] = digest([read(path)])
            else:  # not the whole file: it changes when another module is added
                hashes[f"{name}:{kind.__name__}"] = digest(_classes(path).get(kind.__name__, []))
    return dict(sorted(hashes.items()))


@functools.lru_cache(maxsize=None)
def _classes(path: Path) -> dict[str, list[str]]:
    lines = read(path).split("\n")
    nodes = (node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef))
    return {node.name: lines[node.lineno - 1 : node.end_lineno] for node in nodes}


def images_and_labels(dataset: Any) -> str:
    """Hash a split as the trainer sees it, wherever it lies and in whatever order it is served."""
    if hasattr(dataset, "samples"):  # classification
        items = [(sample[0], [sample[1]]) for sample in dataset.samples]
    else:
        items = [(label["im_file"], _annotations(label)) for label in dataset.labels]
    return digest(sorted(_item(image, annotations) for image, annotations in items))


def _annotations(label: dict[str, Any]) -> list[Any]:
    arrays = [label.get("cls"), label.get("bboxes"), label.get("keypoints"), *label.get("segments", [])]
    return [array for array in arrays if array is not None]


def _item(image: str, annotations: list[Any]) -> str:
    item = hashlib.sha256(Path(image).read_bytes())
    for array in annotations:
        item.update(np.asarray(array, dtype="<f4").tobytes())
    return item.hexdigest()
