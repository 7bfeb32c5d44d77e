from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands.printing import report, say
from yoloinject.console import command_line


@click.command("new")
@click.argument("folder", metavar="KEY", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Scaffold an entry's folder: a small working module and its manifest.

    KEY may be a path, as in modules/my_gate. `yoloinject add` takes the folder.
    """
    for file in Project.new(folder):
        report("create", file)
    say(f"\nEdit both, then: {command_line('yoloinject', 'add', folder)}")
