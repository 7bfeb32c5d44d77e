import json
from dataclasses import asdict

import click

from yoloinject.api.project import Project
from yoloinject.catalogue.manifest import GROUP_TITLES
from yoloinject.catalogue.names import OWN_FILE, typo_hint
from yoloinject.commands.options import json_option
from yoloinject.modules.loss.options import MODIFIERS

LOSS_TITLES = {"box": "Box losses (--loss wiou)", "cls": "Class losses (--loss slide, or both: --loss wiou+slide)"}


@click.command("list")
@click.argument("word", default="")
@json_option
def command(word: str, as_json: bool) -> None:
    """List the catalogue's modules, necks, heads and losses, or those that mention WORD.

    WORD is looked for in names, titles and summaries. Letter case, hyphens and underscores are ignored.
    """
    listing = Project.list(word)
    entries = [*listing.modules, *listing.losses]
    if as_json:
        click.echo(json.dumps([asdict(entry) for entry in entries], indent=2))
        return
    if not entries and not listing.levels:
        click.echo(f"No module or loss mentions {word!r}.{typo_hint(word)} For another method, {OWN_FILE}.", err=True)
        return
    key_width = max((len(entry.key) for entry in entries), default=0)
    for group, title in (*GROUP_TITLES.items(), *LOSS_TITLES.items()):
        if members := [entry for entry in entries if entry.group == group]:
            click.secho(title, bold=True)
            for entry in members:
                click.echo(f"  {click.style(entry.key.ljust(key_width), fg='cyan')}  {entry.summary}")
            if group == "box":
                _print_modifiers([option for entry in members for option in entry.options])
            click.echo()
    if listing.levels:
        click.secho("Levels (yoloinject yaml --base yolo11n --levels P2-P5)", bold=True)
        click.echo(f"  {listing.levels} Nothing has to be added first.\n")
    if entries:
        click.echo("`yoloinject show KEY` describes one, and `yoloinject add KEY` injects it.", err=True)


def _print_modifiers(options: list[str]) -> None:
    if modifiers := [click.style(name, fg="cyan") for name in MODIFIERS if name in options]:
        click.echo(f"  Modifiers (--set NAME=VALUE, or a name such as Inner-MPDIoU): {', '.join(modifiers)}")
