"""Write the folder of a new entry: a small working module and its manifest."""

from pathlib import Path

from yoloinject.catalogue.entries import is_bundled
from yoloinject.catalogue.manifest import KEY
from yoloinject.errors import Refusal
from yoloinject.templates import render


def scaffold(folder: Path) -> list[Path]:
    key = folder.name
    if not KEY.fullmatch(key):
        raise Refusal(f"{key!r} is no key", "Use a-z, digits and _, starting with a letter, as in my_gate.")
    if folder.exists() or is_bundled(key):
        raise Refusal(
            f"{folder} {'exists' if folder.exists() else 'is in the catalogue'} already", "Choose another key."
        )
    folder.mkdir(parents=True)
    files = [folder / "module.py", folder / "manifest.toml"]
    for file in files:
        file.write_text(render(f"new/{file.name}", name=key.title().replace("_", "")), encoding="utf-8")
    return files
