from pathlib import Path

import click

from yoloinject.catalogue.entries import keys
from yoloinject.catalogue.manifest import KEY
from yoloinject.console import command_line, report, say
from yoloinject.errors import Refusal
from yoloinject.templates import render


@click.command("new")
@click.argument("folder", metavar="KEY", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Scaffold an entry's folder: a small working module and its manifest.

    KEY may be a path, as in modules/my_gate. `yoloinject add` takes the folder.
    """
    key = folder.name
    if not KEY.fullmatch(key):
        raise Refusal(f"{key!r} is no key", "Use a-z, digits and _, starting with a letter, as in my_gate.")
    if folder.exists() or key in keys():
        raise Refusal(
            f"{folder} {'exists' if folder.exists() else 'is in the catalogue'} already", "Choose another key."
        )
    folder.mkdir(parents=True)
    for file in ("module.py", "manifest.toml"):
        (folder / file).write_text(render(f"new/{file}", name=key.title().replace("_", "")), encoding="utf-8")
        report("create", folder / file)
    say(f"\nEdit both, then: {command_line('yoloinject', 'add', folder)}")
