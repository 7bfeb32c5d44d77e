"""`run`: the command line and the environment with which a program imports the checkout."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.locate import importable_name, is_package
from yoloinject.errors import Refusal
from yoloinject.probe_process import environment

# Where releases have kept the function behind the `yolo` script, newest first.
ENTRY_POINTS = {
    "cfg/__init__.py": "cfg:entrypoint",
    "yolo/cfg/__init__.py": "yolo.cfg:entrypoint",
    "yolo/cli.py": "yolo.cli:cli",
}
# With -c the current folder would come first on the path, and it may hold another copy.
YOLO_SCRIPT = """import importlib, sys
sys.path[0], module, function = sys.argv[1:4]
sys.argv[:4] = ["yolo"]
sys.exit(getattr(importlib.import_module(module), function)())"""


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    variables: dict[str, str]


def command_for(words: Sequence[str], package: Path, python: Path) -> Command:
    importable_name(package)
    if not words:
        raise Refusal("there is no command to run", "Give one, such as yolo or python.")
    variables = environment(package)
    variables["PATH"] = os.pathsep.join([str(python.parent), str(python.parent / "Scripts"), variables.get("PATH", "")])
    return Command(_program(words, package, python, variables["PATH"]), variables)


def _program(words: Sequence[str], package: Path, python: Path, path: str) -> list[str]:
    name, *arguments = words
    entry_points = [entry for file, entry in ENTRY_POINTS.items() if (package / file).is_file()]
    if name == "yolo" and entry_points:
        # The checkout's own entry point: the installed script may be missing, or belong to another release.
        module, function = entry_points[0].split(":")
        return [str(python), "-c", YOLO_SCRIPT, str(package.parent), f"{package.name}.{module}", function, *arguments]
    program = str(python) if name == "python" else shutil.which(name, path=path)
    if not program:
        cure = f" To run a script: yoloinject run python {name}" if name.endswith(".py") else " Check its spelling."
        raise Refusal(f"there is no program {name!r}", cure)
    if Path(program).stem.startswith("python"):
        # Python looks beside the script, or in the current folder, before anywhere else.
        script = next((Path(word) for word in arguments if word.endswith(".py")), Path("-"))
        other = script.resolve().parent / package.name
        if is_package(other) and other.resolve() != package:
            raise Refusal(
                f"Python would import {other}, which is in the folder of your script",
                "Move one, or make it the --target.",
            )
    return [program, *arguments]
