import json
from dataclasses import asdict
from pathlib import Path

import click

from yoloinject.catalogue.manifest import HOSTS
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.locate import import_name
from yoloinject.commands.advice import explain_copy, our_command
from yoloinject.commands.options import json_option, open_checkout, python_option, target_option
from yoloinject.console import say
from yoloinject.interpreter import imported_copy
from yoloinject.plan.states import module_state

COLOURS = {"wired": "green", "edited": "yellow"}


@click.command("status")
@target_option
@python_option
@json_option
def command(target: Path | None, python: Path, as_json: bool) -> None:
    """Show the checkout, and each injected module as wired, unwired, edited or outdated.

    Exits with 1 if a module is unwired or outdated.
    """
    checkout = open_checkout(target, python)
    package = checkout.package
    imported = imported_copy(python, import_name(package))
    states = [module_state(checkout, key) for key in checkout.injected_keys]
    facts = {
        "target": str(package),
        "version": checkout.version,
        "shape": _shape(checkout),
        "python": str(python),
        "imports": imported and str(imported),
    }
    if as_json:
        modules = [asdict(state) for state in states]
        click.echo(json.dumps({**facts, "imports_target": imported == package, "modules": modules}, indent=2))
    else:
        for name, fact in facts.items():
            click.echo(f"{name:>9}  {fact or 'no ultralytics'}")
        click.echo("" if states else "\nNo module is injected.")
        width = max((len(state.key) for state in states), default=0)
        for state in states:
            word = click.style(f"{state.state:>9}", fg=COLOURS.get(state.state, "red"))
            click.echo(f"{word}  {state.key:<{width}}  {state.detail}")
        if states and imported != package:
            say()
            explain_copy(package, python)
    if any(state.needs_action for state in states):
        say(f"\nNext: {our_command('sync', package, python)}")
        raise click.exceptions.Exit(1)


def _shape(checkout: Checkout) -> str:
    layout = "one nn/modules.py" if checkout.single_file else "nn/modules/ package"
    loops = len(checkout.parser.loops)
    hosts = ", ".join(host for host in HOSTS if checkout.parser.scales_width(host))
    return f"{layout}; {f'{loops} parser loops; ' if loops > 1 else ''}hosts {hosts or 'none'}"
