from pathlib import Path

import click

from yoloinject.checkout.checkout import Checkout
from yoloinject.commands.injecting import carry_out
from yoloinject.commands.options import dry_run_option, package_to_edit, python_option, target_option, verify_option
from yoloinject.console import say
from yoloinject.plan.adding import injected_entry, plan_add
from yoloinject.plan.changes import Plan


@click.command("sync")
@target_option
@dry_run_option
@verify_option
@python_option
def command(target: Path | None, dry_run: bool, no_verify: bool, python: Path) -> None:
    """Bring the injected modules up to date.

    Wires again whatever `git checkout` or `pip install -U` has unwired, adds the host variants that an upgrade
    has made possible, and updates each injected file that you have not edited.
    """

    def make_plan(checkout: Checkout) -> Plan:
        return plan_add(checkout, [injected_entry(checkout, key) for key in checkout.injected_keys])

    plan = carry_out(package_to_edit(target), make_plan, dry_run=dry_run, python=None if no_verify else python)
    if not dry_run and not plan.changes:
        say("Nothing to do: everything is wired and current." if plan.records else "No module is injected.")
