"""Hash the models and the data as the trainer sees them. Studies store these hashes, so a recipe must never change."""

from __future__ import annotations

import hashlib
import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from ..messages.training import ModelHashes, SplitHashes
from .digest import digest

LABEL_SETTINGS = ("flip_idx", "kpt_oks_sigmas", "label_mapping", "depth_scale")  # keys of a data yaml


def model_hashes(model: Any) -> ModelHashes:
    """Hash what the parser made of a yaml. The parser's own text changes whenever a module is added."""
    tensors = [f"{name} {list(tensor.shape)}" for name, tensor in model.state_dict().items()]
    # A printed model leaves out the switches, such as a Bottleneck's shortcut.
    switches = [
        f"{name}.{key} {value}"
        for name, module in model.model.named_modules()
        for key, value in sorted(vars(module).items())
        if isinstance(value, bool) and key != "training" and not key.startswith("_")
    ]
    printed = re.sub(r" at 0x\w+", "", repr(model.model))
    return {"layers": digest(tensors), "structure": digest([printed, *switches]), "packages": _packages(model)}


def _packages(model: Any) -> dict[str, str]:
    """The study hashes the checkout's code and records torch's version. Of timm's code, the version must tell."""
    names = {kind.__module__.partition(".")[0] for module in model.modules() for kind in type(module).__mro__}
    names -= {"builtins", "torch", type(model).__module__.partition(".")[0]}
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in sorted(names)}
    return {name: str(version) for name, version in versions.items() if version}


def classes_used(model: Any, package: Path) -> list[tuple[str, str]]:
    """Return the file and the name of each class of the checkout that a model uses."""
    found = set()
    for kind in {kind for module in model.modules() for kind in type(module).__mro__}:
        path = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
        if package in path.parents:
            found.add((path.relative_to(package).as_posix(), kind.__name__))
    return sorted(found)


def split_hashes(dataset: Any) -> SplitHashes:
    """Hash a split wherever it lies, and in whatever order it is served."""
    return {"labelled_images": _labelled_images(dataset), "extras": _extras(dataset)}


def _labelled_images(dataset: Any) -> str:
    if hasattr(dataset, "samples"):  # classification
        items = [(sample[0], [sample[1]]) for sample in dataset.samples]
    else:
        items = [(label["im_file"], _annotations(label)) for label in dataset.labels]
    return digest(sorted(_file_with_arrays(image, annotations) for image, annotations in items))


def _annotations(label: dict[str, Any]) -> list[Any]:
    arrays = [label.get("cls"), label.get("bboxes"), label.get("keypoints"), *label.get("segments", [])]
    return [array for array in arrays if array is not None]


def _extras(dataset: Any) -> str:
    depth_maps = getattr(dataset, "depth_files_by_image", {})
    pairs = []
    for label in getattr(dataset, "labels", []):
        picture = label.get("mask_file") or depth_maps.get(label["im_file"])
        if picture:
            pairs.append(_file_with_arrays(label["im_file"], []) + _file_with_arrays(picture, []))
    data = getattr(dataset, "data", None) or {}
    return digest([json.dumps([data.get(key) for key in LABEL_SETTINGS], default=str), *sorted(pairs)])


def _file_with_arrays(file: str, arrays: list[Any]) -> str:
    item = hashlib.sha256(Path(file).read_bytes())
    for array in arrays:
        item.update(np.asarray(array, dtype="<f4").tobytes())
    return item.hexdigest()
