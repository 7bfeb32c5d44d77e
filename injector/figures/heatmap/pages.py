"""The files of a heatmap: `heat.png`, then `heat-page002.png` and so on."""

from itertools import count, takewhile
from pathlib import Path

from yoloinject.figures.files import picture_kind


def page_file(output: Path, number: int) -> Path:
    return output if number == 1 else output.with_stem(f"{output.stem}-page{number:03}")


def later_pages(output: Path, written: int) -> list[Path]:
    """Return the pages that an earlier and longer run left behind."""
    files = (page_file(output, number) for number in count(written + 1))
    return list(takewhile(lambda file: picture_kind(file) == "heatmap", files))
