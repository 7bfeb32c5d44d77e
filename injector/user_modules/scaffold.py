"""`new`: write a folder with a small working part of one kind.

Each kind is a folder under `templates/new/`. Its `next.jinja` has the commands that use the part, one on each line.
Every other file there becomes a file of the part.
"""

import keyword
from dataclasses import dataclass
from pathlib import Path

from yoloinject import templates
from yoloinject.catalogue.entries import is_bundled
from yoloinject.catalogue.losses import find_loss
from yoloinject.catalogue.manifest import KEY
from yoloinject.console import command_line
from yoloinject.errors import Refusal, did_you_mean
from yoloinject.model.stock_blocks import STOCK

SCAFFOLDS = Path(templates.__file__).parent / "new"
NEXT = "next.jinja"
KINDS = sorted(path.parent.name for path in SCAFFOLDS.glob(f"*/{NEXT}"))
DEFAULT_KIND = "layer"
TAKEN = {*STOCK, "Attention", *keyword.kwlist}


@dataclass(frozen=True)
class Scaffold:
    files: list[Path]  # the manifest is the last
    commands: list[str]  # they put the part into a model


def scaffold(folder: Path, kind: str = DEFAULT_KIND) -> Scaffold:
    _check(folder, kind)
    path = folder.as_posix()
    values = {
        "key": folder.name,
        "name": _class_name(folder.name),
        "folder": command_line(path if folder.is_absolute() else f"./{path}"),
    }
    sources = [source for source in sorted((SCAFFOLDS / kind).glob("*.jinja")) if source.name != NEXT]
    texts = dict(_written(source, values) for source in sources)
    folder.mkdir(parents=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    files = [folder / name for name in sorted(texts, key=lambda name: name == "manifest.toml")]
    return Scaffold(files, templates.render(f"new/{kind}/next", **values).splitlines())


def _check(folder: Path, kind: str) -> None:
    key = folder.name
    if kind not in KINDS:
        raise Refusal(f"there is no kind {kind!r}", f"{did_you_mean(kind, KINDS)} Choose from {', '.join(KINDS)}.")
    if not KEY.fullmatch(key):
        cure = "Use a-z, digits and _, and start with a letter, as in my_gate."
        raise Refusal(f"the folder's name is the key, and {key!r} is not a valid key", cure)
    if folder.exists():
        raise Refusal(f"{folder} exists already", "Choose another name.")
    if is_bundled(key) or find_loss(key):
        raise Refusal(f"{key} is in the catalogue already", f"Choose another name, such as my_{key}.")
    if (name := _class_name(key)) in TAKEN:
        raise Refusal(f"ultralytics or Python already uses the name {name}", f"Choose another name, such as my_{key}.")


def _class_name(key: str) -> str:
    return key.title().replace("_", "")


def _written(source: Path, values: dict[str, str]) -> tuple[str, str]:
    """Return a new file's name and text. A template of rows stays a template, so it is copied."""
    if source.name.endswith(".yaml.jinja"):
        return source.name, source.read_text(encoding="utf-8")
    return source.stem, templates.render(f"new/{source.parent.name}/{source.stem}", **values)
