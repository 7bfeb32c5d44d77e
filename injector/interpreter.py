"""The user's Python, which builds the models: where it is, and what it imports."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path

from yoloinject.console import command_line
from yoloinject.errors import Refusal


def find_python(named: str | None) -> Path:
    """Return the interpreter that builds models: the one named, else the active environment's, else our own."""
    if named:
        found = shutil.which(named)
        if not found:
            raise Refusal(f"--python {named} is not a program", "Give the path of a Python interpreter.")
        return Path(found).absolute()  # not resolved: a virtual environment's python is a link out of it
    if root := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        folders = os.pathsep.join(str(Path(root, folder)) for folder in ("bin", "Scripts", ""))
        if found := shutil.which("python", path=folders):
            return Path(found)
    return Path(sys.executable)


def _locate(
    python: Path, name: str, folder: Path | None = None, variables: dict[str, str] | None = None
) -> dict[str, str | None] | None:
    """Ask `python`, by default in an unrelated folder, where it would import a module from. Nothing in it runs."""
    script = "import importlib.util, json, sys; spec = importlib.util.find_spec(sys.argv[1]); "
    script += "print(json.dumps(spec and {'origin': spec.origin}))"
    with tempfile.TemporaryDirectory() as elsewhere:
        result = subprocess.run(
            [python, "-c", script, name], cwd=folder or elsewhere, env=variables, capture_output=True
        )
    found = re.search(rb'^\{"origin".*', result.stdout, re.MULTILINE)
    return dict(json.loads(found[0])) if found else None


def install_command(python: Path, *packages: str) -> str:
    return command_line(python, "-m", "pip", "install", *packages)


def can_import(python: Path, name: str) -> bool:
    return _locate(python, name) is not None


def is_shadowed(python: Path, name: str) -> bool:
    """Tell whether `python`, started here, takes a mere folder of this name for the package."""
    return Path(name).is_dir() and _locate(python, name, Path.cwd()) == {"origin": None}


def imported_copy(python: Path, name: str = "ultralytics", *, without: Collection[Path] = ()) -> Path | None:
    """Return the package folder that `python` imports under this name, wherever it is started.

    `without` are folders to take off PYTHONPATH first.
    """
    path = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if Path(each).resolve() not in without]
    origin = (_locate(python, name, variables={**os.environ, "PYTHONPATH": os.pathsep.join(path)}) or {}).get("origin")
    return Path(origin).parent.resolve() if origin else None
