"""The yaml that a checkpoint or a study keeps, as a model."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from yoloinject.checkout.checkout import Checkout
from yoloinject.handover.wanted import open_checkpoint
from yoloinject.model.document import Document
from yoloinject.model.lookup import Model, load_model

IN_EVERY_RUN = re.compile(r"best|last|epoch\d+")
INSIDE_A_RUN = re.compile(r"weights|seed-\d+")


def is_checkpoint(word: str) -> bool:
    return Path(word).suffix.lower() == ".pt"


def load_yaml_or_checkpoint(checkout: Checkout, word: str) -> Model:
    if not is_checkpoint(word):
        return load_model(checkout, word)
    _, config = open_checkpoint(Path(word))
    return stored_model(model_name(word), Path(word), config)


def model_name(word: str) -> str:
    """Every run has a best.pt, so `runs/mine/weights/best.pt` is called `mine`."""
    path = Path(word)
    if not is_checkpoint(word) or not IN_EVERY_RUN.fullmatch(path.stem) or path.parent == Path():
        return path.stem
    folders = (folder.name for folder in path.resolve().parents if not INSIDE_A_RUN.fullmatch(folder.name))
    return next(folders) or path.stem


def stored_model(name: str, path: Path, config: dict[str, Any]) -> Model:
    """Return the model of a yaml's values, which include the scale and the classes."""
    values = json.loads(json.dumps(config, default=str))  # a checkpoint may hold any object
    return Model(name, Document(path, yaml.safe_dump(values, sort_keys=False).encode()), values.get("scale") or "")
