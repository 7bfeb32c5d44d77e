import os
from pathlib import Path

import click

from yoloinject.api.demo import MODULE, PLACES, SIZE, new_demo, side_by_side
from yoloinject.commands import add, init, yaml
from yoloinject.commands.options import python_option
from yoloinject.commands.printing import say
from yoloinject.console import command_line, shown


@click.command("demo")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@python_option
@click.pass_context
def command(context: click.Context, folder: Path | None, python: Path) -> None:
    """Run init, add and yaml in a new folder, and show the stock and the new model side by side.

    It needs no network and no input, and changes nothing outside that folder (default: ./yoloinject-demo).
    """
    demo = new_demo(folder, python)
    start, place = Path.cwd(), shown(demo.folder)
    context.call_on_close(lambda: os.chdir(start))
    click.secho(f"$ {command_line('cd', place)}", bold=True, err=True)
    os.chdir(demo.folder)

    for step, words in ((init, []), (add, [MODULE]), (yaml, ["--base", demo.base, "--replace", PLACES])):
        click.secho(f"\n$ {command_line('yoloinject', step.command.name, *words)}", bold=True, err=True)
        with step.command.make_context(None, [*words, "--python", str(python)], parent=context) as inner:
            step.command.invoke(inner)

    table = side_by_side(demo, python)
    say(f"\nBoth models, built and run on a {SIZE}x{SIZE} image:")
    click.echo(table)
    say(f"\nEverything is in {place}; the commands above work from there.")
