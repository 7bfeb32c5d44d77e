"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from yoloinject.commands import completion
from yoloinject.interpreter import find_python

target_option = click.option(
    "--target",
    type=click.Path(path_type=Path),
    help="The checkout: a repository root or the package folder.  [default: the one in or above this folder]",
)
python_option = click.option(
    "--python",
    metavar="PATH",
    callback=lambda context, parameter, value: find_python(value),
    help="The Python that builds the models.  [default: the active environment's]",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
verify_option = click.option("--no-verify", is_flag=True, help="Do not build and run the result.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def base_option(purpose: str) -> Callable[[Any], Any]:
    default = "[default: the one that a variant was written from]"
    return click.option("--base", metavar="MODEL", shell_complete=completion.models, help=f"{purpose}  {default}")
