"""Checkpoints hold each class's name and its attributes, so released ones must stay, and must be enough."""

import ast
import lzma
from io import BytesIO
from pathlib import Path

import pytest
import tomli
import torch

from tests.modules.support import ENTRIES, check_trains, error

HEADING = "# Checkpoints hold these classes and attributes. Only ever add to them.\n"
# For each key, a list of (module, input, output): its classes and one host, as release 0.1.0 built and ran them.
PICKLED = Path(__file__).with_name("pickled_by_0.1.0.pt.xz")


def stored_names(path):
    """Return each class of an injected file that a checkpoint depends on, with the attributes that it sets."""
    classes = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef)]
    bases = {ast.unparse(base) for node in classes for base in node.bases}
    kept = (node for node in classes if attributes(node) or node.name not in bases)
    return {node.name: " ".join(sorted(attributes(node))) for node in kept}


def attributes(node):
    """Return what a class assigns on itself. `+=` creates nothing."""
    targets = [each for statement in ast.walk(node) for each in assigned_by(statement)]
    return {each.attr for each in targets if isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self"}


def assigned_by(statement):
    if isinstance(statement, ast.Assign):
        return [each for target in statement.targets for each in ast.walk(target)]
    return [statement.target] if isinstance(statement, ast.AnnAssign) else []


@pytest.mark.parametrize("entry", [each for each in ENTRIES if each.manifest.has_code], ids=lambda entry: entry.key)
def test_the_entrys_folder_pins_every_stored_name(entry, stocked):
    names = stored_names(stocked / "nn" / "modules" / f"injected_{entry.key}.py")
    pins = entry.path.with_name("stored_names.toml")
    if not pins.exists():
        lines = "".join(f'{name} = "{attributes}"\n' for name, attributes in names.items())
        pytest.fail(f"Write this to {pins}:\n\n{HEADING}{lines}", pytrace=False)
    assert names == tomli.loads(pins.read_text(encoding="utf-8"))


@pytest.mark.usefixtures("injected")
def test_modules_pickled_by_the_first_release_compute_the_same_and_train():
    """Unpickling runs no __init__, so a forward pass that needs a newer attribute fails here."""
    samples = torch.load(BytesIO(lzma.decompress(PICKLED.read_bytes())), weights_only=False)
    assert len(samples) == 33
    for key, cases in samples.items():
        for module, x, y in cases:
            assert error(module(x), y) < 1e-5, key
            check_trains(module, x)
