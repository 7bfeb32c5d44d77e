import json
from dataclasses import asdict
from pathlib import Path

import click

from yoloinject.api.project import Project
from yoloinject.commands.advice import explain_copy, our_command
from yoloinject.commands.options import json_option, python_option, target_option
from yoloinject.commands.printing import say, warn

COLOURS = {"wired": "green", "edited": "yellow"}


@click.command("status")
@target_option
@python_option
@json_option
def command(target: Path | None, python: Path, as_json: bool) -> None:
    """Show the checkout, the ultralytics that your Python imports, and the state of each injected module.

    \b
    wired     It is registered in parse_model, and ready to use.
    edited    It is ready, and its file has your edits.
    unwired   It is no longer registered. Run `yoloinject sync`.
    outdated  A newer version is available. Run `yoloinject sync`.

    Exits with 1 if a module is unwired or outdated.
    """
    status = Project(target, python=python).status()
    states, package = status.modules, status.target
    facts = {
        "target": str(package),
        "version": status.version,
        "shape": status.shape,
        "python": str(python),
        "imports": status.imports and str(status.imports),
    }
    if as_json:
        modules = [asdict(state) for state in states]
        click.echo(json.dumps({**facts, "imports_target": status.imports == package, "modules": modules}, indent=2))
    else:
        for name, fact in facts.items():
            click.echo(f"{name:>9}  {fact or 'no ultralytics'}")
        click.echo("" if states else "\nNo module is injected.")
        width = max((len(state.key) for state in states), default=0)
        for state in states:
            word = click.style(f"{state.state:>9}", fg=COLOURS.get(state.state, "red"))
            click.echo(f"{word}  {state.key:<{width}}  {state.detail}")
        if states:
            say()
            explain_copy(package, python)
    for warning in status.warnings:
        warn(warning)
    if not status.ok:
        say(f"\nNext: {our_command('sync', package, python)}")
        raise click.exceptions.Exit(1)
