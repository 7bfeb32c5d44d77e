import os
import signal
import subprocess
from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.api.running import command_for
from yoloinject.commands.options import python_option, target_option
from yoloinject.commands.printing import say


@click.command("run", context_settings={"allow_interspersed_args": False})
@target_option
@python_option
@click.argument("words", metavar="COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(target: Path | None, python: Path, words: tuple[str, ...]) -> None:
    """Run any command so that it imports your checkout.

    The `yolo` script imports the installed ultralytics, not the copy that you have edited. With `run`, it and
    your own scripts get the right one. The exit code is the command's.

    \b
    Examples:
      yoloinject run yolo train model=yolo11n-cot.yaml data=data.yaml
      yoloinject run python train.py
    """
    project = Project(target, python=python)
    program = command_for(words, project.package, python)
    if project.is_fallback:
        say(f"There is no checkout in or above this folder, so this runs on {project.package}. --target names another.")
    if os.name != "nt":
        # The command takes this process's place, and gets its signals.
        os.execve(program.arguments[0], program.arguments, program.variables)
    signal.signal(signal.SIGINT, lambda *_: None)  # Windows sends Ctrl+C to the command too; wait for it to finish
    raise click.exceptions.Exit(subprocess.run(program.arguments, env=program.variables).returncode)
