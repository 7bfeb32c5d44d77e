from pathlib import Path

import click

from yoloinject.commands import completion
from yoloinject.commands.options import open_checkout, python_option, target_option
from yoloinject.console import say, shown, warn
from yoloinject.variants.layers import list_layers


@click.command("layers")
@click.argument("base", metavar="MODEL", shell_complete=completion.models)
@target_option
@python_option
def command(base: str, target: Path | None, python: Path) -> None:
    """Print a model's rows with stage, stride, real width and inputs.

    The last column gives the word that `yaml --replace` and `--insert` take for the row. Its number and its
    module's name work too.
    """
    layers = list_layers(open_checkout(target, python), python, model=base)
    for warning in layers.warnings:
        warn(warning)
    say(f"{shown(layers.file)} at scale {layers.scale}" if layers.scale else shown(layers.file))
    click.echo(layers.table())
