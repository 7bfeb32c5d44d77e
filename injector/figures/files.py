"""Write a picture. It may replace an earlier picture, and never another kind of file."""

import re
from collections.abc import Sequence
from pathlib import Path

from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.output import ensure_folder, write_output

PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff"
    rb"|(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<svg\b"
    rb"|%PDF.*/Producer \(Matplotlib",  # any other PDF may be the paper itself
    re.DOTALL,
)


def picture_format(output: Path, formats: Sequence[str]) -> str:
    """Return the format that a file's name asks for, such as `png`. Call it before the work, to refuse early."""
    form = output.suffix.lower().removeprefix(".")
    if form not in formats:
        endings = " or ".join(f".{each}" for each in formats)
        raise Refusal(f"{shown(output)} does not end in {endings}", f"Give -o a name such as figure.{formats[0]}.")
    _ensure_replaceable(output)
    return form


def write_picture(output: Path, data: bytes) -> str:
    """Return the word for what was done: create, overwrite or identical."""
    _ensure_replaceable(output)
    return write_output(output, data, force=True)


def _ensure_replaceable(output: Path) -> None:
    ensure_folder(output)
    if output.exists() and not (output.is_file() and PICTURE.match(output.read_bytes())):
        raise Refusal(f"{shown(output)} exists, and it is not a picture", "Choose another name with -o.")
