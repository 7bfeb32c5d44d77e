from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands.injecting import print_injection, reporting_failures
from yoloinject.commands.options import dry_run_option, python_option, target_option, verify_option
from yoloinject.commands.printing import say


@click.command("sync")
@target_option
@dry_run_option
@verify_option
@python_option
def command(target: Path | None, dry_run: bool, no_verify: bool, python: Path) -> None:
    """Bring the injected modules up to date.

    Registers them again after `git checkout` or `pip install -U` has undone that. Adds classes for blocks that
    are new in this ultralytics, and updates each injected file that you have not edited.
    """
    with reporting_failures():
        done = Project(target, python=python).sync(dry_run=dry_run, verify=not no_verify)
    print_injection(done)
    if done.written and not done.changes:
        say("Nothing to do: everything is registered and up to date." if done.keys else "No module is injected.")
