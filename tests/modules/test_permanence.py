"""Checkpoints hold each class's name and its attributes, so released ones must stay. Only ever add to the JSON."""

import ast
import json
from pathlib import Path

import pytest

RELEASED = json.loads(Path(__file__).with_name("released_names.json").read_text(encoding="utf-8"))


def stored_names(path):
    """Return each class of an injected file, with the attributes that it sets on itself."""
    classes = (node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef))
    return {node.name: " ".join(sorted(attributes(node))) for node in classes}


def attributes(node):
    stores = (each for each in ast.walk(node) if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store))
    return {each.attr for each in stores if ast.unparse(each.value) == "self"}


@pytest.mark.parametrize("key", RELEASED)
def test_released_classes_keep_their_names_and_attributes(key, stocked):
    assert stored_names(stocked / "nn" / "modules" / f"injected_{key}.py").items() >= RELEASED[key].items()
