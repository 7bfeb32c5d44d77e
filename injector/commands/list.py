import json
from typing import Any

import click

from yoloinject.catalogue.entries import Entry, all_entries
from yoloinject.catalogue.manifest import GROUP_TITLES
from yoloinject.errors import did_you_mean


@click.command("list")
@click.argument("word", default="")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(word: str, as_json: bool) -> None:
    """List the modules in the catalogue, or those that mention WORD."""
    entries = [entry for entry in all_entries() if word.lower() in _searchable(entry)]
    if as_json:
        click.echo(json.dumps([_summary(entry) for entry in entries], indent=2))
        return
    if not entries:
        hint = did_you_mean(word, (entry.key for entry in all_entries()))
        click.echo(f"No module mentions {word!r}.{hint}", err=True)
        return
    key_width = max(len(entry.key) for entry in entries)
    for group, title in GROUP_TITLES.items():
        if members := [entry for entry in entries if entry.manifest.group == group]:
            click.secho(title, bold=True)
            for entry in members:
                click.echo(f"  {click.style(entry.key.ljust(key_width), fg='cyan')}  {entry.manifest.summary}")
            click.echo()
    click.echo("`yoloinject show KEY` describes one, and `yoloinject add KEY` injects it.", err=True)


def _searchable(entry: Entry) -> str:
    manifest = entry.manifest
    names = [*(row.name for row in manifest.classes), *manifest.variant_names, *manifest.other_names]
    return " ".join([entry.key, manifest.title, manifest.summary, manifest.group, manifest.paper, *names]).lower()


def _summary(entry: Entry) -> dict[str, Any]:
    manifest = entry.manifest
    return {
        "key": entry.key,
        "title": manifest.title,
        "summary": manifest.summary,
        "group": manifest.group,
        "slot": manifest.classes[0].slot,
        "classes": [row.name for row in manifest.classes],
        "host_variants": manifest.variant_names,
        "options": list(manifest.all_options),
        "paper": manifest.paper,
        "link": manifest.link,
    }
