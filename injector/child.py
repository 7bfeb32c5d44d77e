"""Run a probe in the target's Python. This process never imports torch or ultralytics."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yoloinject.errors import Refusal

PROBES = Path(__file__).parent / "probes"


class ProbeFailure(Refusal):
    """The child gave no answer: the target does not import, or the probe raised."""

    def __init__(self, cause: str, python: Path) -> None:
        super().__init__(f"{python} could not run the checkout: {cause}. Fix that, or choose another with --python.")
        self.cause = cause


def find_python(named: str | None) -> Path:
    """Return the interpreter that builds models: the one named, else the active environment's, else our own."""
    if named:
        found = shutil.which(named)
        if not found:
            raise Refusal(f"--python {named} is not a program. Give the path of a Python interpreter.")
        return Path(found).absolute()  # not resolved: a virtual environment's python is a link out of it
    if root := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        folders = os.pathsep.join(str(Path(root, folder)) for folder in ("bin", "Scripts", ""))
        if found := shutil.which("python", path=folders):
            return Path(found)
    return Path(sys.executable)


def environment(package: Path) -> dict[str, str]:
    """Return this process's environment, with the package first on the import path."""
    path = filter(None, (str(package.parent), os.environ.get("PYTHONPATH")))
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path)}


def _locate(python: Path, name: str, folder: Path | None = None) -> dict[str, str | None] | None:
    """Ask `python`, by default in an unrelated folder, where it would import a module from. Nothing in it runs."""
    script = "import importlib.util, json, sys; spec = importlib.util.find_spec(sys.argv[1]); "
    script += "print(json.dumps(spec and {'origin': spec.origin}))"
    with tempfile.TemporaryDirectory() as elsewhere:
        result = subprocess.run([python, "-c", script, name], cwd=folder or elsewhere, capture_output=True)
    found = re.search(rb'^\{"origin".*', result.stdout, re.MULTILINE)
    return dict(json.loads(found[0])) if found else None


def can_import(python: Path, name: str) -> bool:
    return _locate(python, name) is not None


def is_shadowed(python: Path, name: str) -> bool:
    """Tell whether `python`, started here, takes a mere folder of this name for the package."""
    return Path(name).is_dir() and _locate(python, name, Path.cwd()) == {"origin": None}


def imported_copy(python: Path, name: str = "ultralytics") -> Path | None:
    """Return the package folder that `python` imports under this name, wherever it is started."""
    origin = (_locate(python, name) or {}).get("origin")
    return Path(origin).parent.resolve() if origin else None


def run_probe(name: str, request: Mapping[str, object], package: Path, python: Path, timeout: float = 600) -> Any:
    """Return what `main(request)` in `probes/<name>.py` returns, with the network blocked and auto-install off."""
    with tempfile.TemporaryDirectory() as scratch:
        question, answer = Path(scratch, "request.json"), Path(scratch, "answer.json")
        question.write_text(json.dumps({**request, "package": str(package)}), encoding="ascii")
        try:
            result = subprocess.run(
                [python, PROBES / "launch.py", name, question, answer],
                env=environment(package) | {"PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise ProbeFailure(f"no answer within {timeout:.0f} s", python) from None
        if not answer.exists():
            last_words = result.stderr.strip().rpartition("\n")[2]
            raise ProbeFailure(f"it ended with status {result.returncode} {last_words}".strip(), python)
        reply = json.loads(answer.read_text(encoding="ascii"))
    if "error" in reply:
        raise ProbeFailure(reply["error"], python)
    return reply["result"]
