from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands import completion
from yoloinject.commands.options import python_option, target_option
from yoloinject.commands.printing import say, warn
from yoloinject.console import shown


@click.command("layers")
@click.argument("base", metavar="MODEL", shell_complete=completion.models)
@target_option
@python_option
def command(base: str, target: Path | None, python: Path) -> None:
    """Print a model's rows with level, stride, real channels and inputs.

    MODEL is a stock name, a yaml, or a checkpoint, whose stored yaml is then read.

    The last column gives the row's position, for `yaml --replace` and `--insert`. Its number and its
    module's name work too.
    """
    layers = Project(target, python=python).layers(base)
    for warning in layers.warnings:
        warn(warning)
    say(f"{shown(layers.file)} at scale {layers.scale}" if layers.scale else shown(layers.file))
    click.echo(layers.table())
    if layers.loss:
        click.echo(f"\n{layers.loss}")
