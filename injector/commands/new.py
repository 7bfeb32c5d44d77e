from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands.printing import report, say
from yoloinject.user_modules.scaffold import DEFAULT_KIND, KINDS


@click.command("new")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--slot",
    type=click.Choice(KINDS, case_sensitive=False),
    default=DEFAULT_KIND,
    show_default=True,
    help="The kind of part. A layer keeps its input's channels and size, as attention does. A unit is a bottleneck.",
)
def command(folder: Path, slot: str) -> None:
    """Write a folder with a small working part, for you to edit.

    The folder's name becomes the part's key.

    \b
    Examples:
      yoloinject new my_gate
      yoloinject new my_fpn --slot neck
    """
    made = Project.new(folder, slot=slot)
    for file in made.files:
        report("create", file)
    say("\nIt works as it is. Edit the files, then run:")
    for line in made.commands:
        say(f"  {line}")
