from pathlib import Path

import click

from yoloinject.checkout.copying import copy_installed, installed_package
from yoloinject.commands.advice import our_command
from yoloinject.commands.options import python_option
from yoloinject.console import command_line, report, say


@click.command("init")
@click.argument("folder", metavar="[DIR]", default="ultralytics", type=click.Path(path_type=Path))
@python_option
def command(folder: Path, python: Path) -> None:
    """Copy the installed ultralytics into DIR (default: ./ultralytics), as a checkout of your own.

    This is for people with no clone. The copy is yours to edit, and `pip install -e` accepts it.
    """
    source = installed_package(python)
    package = copy_installed(source, folder)
    report("create", f"{folder}, a copy of {source}")
    say(f"To make your Python import it from any folder: {command_line('pip', 'install', '-e', package.parent)}")
    say(f"\nNext: {our_command('add', package, python, 'cot', '--dry-run')}")
