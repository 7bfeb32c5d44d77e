from pathlib import Path

import click

from yoloinject.checkout.checkout import Checkout
from yoloinject.commands import completion
from yoloinject.commands.injecting import carry_out
from yoloinject.commands.options import dry_run_option, package_to_edit, target_option
from yoloinject.console import say, warn
from yoloinject.errors import Refusal
from yoloinject.plan.changes import Plan
from yoloinject.plan.removing import plan_remove


@click.command("remove")
@click.argument("words", metavar="KEY...", nargs=-1, shell_complete=completion.injected_keys)
@click.option("--all", "everything", is_flag=True, help="Remove every injected module.")
@click.option("--force", is_flag=True, help="Delete an injected file or branch even if you have edited it.")
@target_option
@dry_run_option
def command(words: tuple[str, ...], everything: bool, force: bool, target: Path | None, dry_run: bool) -> None:
    """Take modules out of a checkout.

    The files go back to what they were, to the byte, apart from your own edits since.
    """
    if bool(words) == everything:
        raise Refusal("name the modules to remove, or give --all", "`yoloinject status` lists them.")

    words = tuple(Path(part).stem for word in words for part in word.split(",") if part)  # as they were added

    def make_plan(checkout: Checkout) -> Plan:
        # Some keys may be gone already: the same command must finish a run that was interrupted.
        present = [key for key in checkout.injected_keys if everything or key in map(str.lower, words)]
        for word in words:
            if word.lower() not in present:
                if not present:
                    checkout.injected_key(word)  # refuses, with the near matches
                warn(f"{word} is not injected, so there is nothing of it to remove.")
        return plan_remove(checkout, present, force=force)

    plan = carry_out(package_to_edit(target), make_plan, dry_run=dry_run, python=None)
    if not dry_run and not plan.changes:
        say("No module is injected.")
