import json
from dataclasses import asdict

import click

from yoloinject.api.project import Project
from yoloinject.catalogue.entries import keys
from yoloinject.catalogue.manifest import GROUP_TITLES
from yoloinject.errors import did_you_mean


@click.command("list")
@click.argument("word", default="")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(word: str, as_json: bool) -> None:
    """List the modules in the catalogue, or those that mention WORD."""
    entries = Project.list(word).modules
    if as_json:
        click.echo(json.dumps([asdict(entry) for entry in entries], indent=2))
        return
    if not entries:
        hint = did_you_mean(word, keys())
        click.echo(f"No module mentions {word!r}.{hint}", err=True)
        return
    key_width = max(len(entry.key) for entry in entries)
    for group, title in GROUP_TITLES.items():
        if members := [entry for entry in entries if entry.group == group]:
            click.secho(title, bold=True)
            for entry in members:
                click.echo(f"  {click.style(entry.key.ljust(key_width), fg='cyan')}  {entry.summary}")
            click.echo()
    click.echo("`yoloinject show KEY` describes one, and `yoloinject add KEY` injects it.", err=True)
