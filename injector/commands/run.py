import os
import shutil
import signal
import subprocess
from pathlib import Path

import click

from yoloinject.checkout.locate import is_package, nearby_package
from yoloinject.commands.options import package_to_read, python_option, target_option
from yoloinject.console import say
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


@click.command("run", context_settings={"allow_interspersed_args": False})
@target_option
@python_option
@click.argument("words", metavar="COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(target: Path | None, python: Path, words: tuple[str, ...]) -> None:
    """Run any command with the checkout first on its import path.

    The `yolo` script imports the installed ultralytics, not the copy that you have edited. Behind `run`, it and
    your own scripts get the right one. The exit code is the command's.

    \b
    Examples:
      yoloinject run yolo train model=yolo11n-cot.yaml data=data.yaml
      yoloinject run python train.py
    """
    package = package_to_read(target, python)
    if not package.name.isidentifier():
        raise Refusal(f"Python cannot import a folder called {package.name!r}", "Rename it to ultralytics.")
    if not target and not nearby_package():
        say(f"There is no checkout in or above this folder, so this runs on {package}. --target names another.")
    variables = environment(package)
    variables["PATH"] = os.pathsep.join([str(python.parent), str(python.parent / "Scripts"), variables.get("PATH", "")])
    program = _program(words, package, python, variables["PATH"])
    if os.name != "nt":
        os.execve(program[0], program, variables)  # the command takes this process's place, and gets its signals
    signal.signal(signal.SIGINT, lambda *_: None)  # Windows sends Ctrl+C to the command too; wait for it to finish
    raise click.exceptions.Exit(subprocess.run(program, env=variables).returncode)


def _program(words: tuple[str, ...], package: Path, python: Path, path: str) -> list[str]:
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
                f"Python would import {other}, which lies beside your script", "Move one, or make it the --target."
            )
    return [program, *arguments]
