from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands import completion
from yoloinject.commands.injecting import print_injection
from yoloinject.commands.options import dry_run_option, target_option
from yoloinject.commands.printing import say


@click.command("remove")
@click.argument("words", metavar="KEY...", nargs=-1, shell_complete=completion.injected_keys)
@click.option("--all", "everything", is_flag=True, help="Remove every injected module.")
@click.option("--force", is_flag=True, help="Delete a module even if you have edited it, or it is your last copy.")
@target_option
@dry_run_option
def command(words: tuple[str, ...], everything: bool, force: bool, target: Path | None, dry_run: bool) -> None:
    """Remove modules from a checkout.

    The files are restored exactly. Edits that you have made in them since are kept.
    """
    done = Project(target).remove(*words, all=everything, force=force, dry_run=dry_run)
    print_injection(done)
    if done.written and not done.changes:
        say("No module is injected.")
