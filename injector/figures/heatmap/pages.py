"""The files of a heatmap: `heat.png`, then `heat-page002.png` and so on."""

import re
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path

from yoloinject.figures.files import ensure_replaceable, is_our_picture


def page_file(output: Path, number: int) -> Path:
    return output if number == 1 else output.with_stem(f"{output.stem}-page{number:03}")


def without_pages(images: Sequence[Path], output: Path) -> list[Path]:
    """Leave out the pages of an earlier run, which may lie among the images. Never write over a real image."""
    name = re.compile(rf"{re.escape(output.stem)}(-page\d{{3,}})?{re.escape(output.suffix)}", re.IGNORECASE)
    pages = {path for path in images if name.fullmatch(path.name) and path.parent.samefile(output.parent)}
    for path in pages:
        ensure_replaceable(path)
    return [path for path in images if path not in pages]


def later_pages(output: Path, written: int) -> list[Path]:
    """Return the pages that an earlier and longer run left behind."""
    files = (page_file(output, number) for number in count(written + 1))
    return list(takewhile(is_our_picture, files))
