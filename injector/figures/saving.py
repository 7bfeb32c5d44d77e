"""matplotlib, set up so that text stays text and the same figure always gives the same bytes."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font

FONT = "DejaVu Sans"  # it comes with matplotlib
STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # the viewer draws the text, so it can be edited
    "pdf.fonttype": 42,  # TrueType: many journals reject Type 3
    "text.parse_math": False,
    "font.sans-serif": [FONT, "Arial"],  # for a viewer without our font; Arial's lines are shorter, so they fit
}
NO_DATES: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": {"CreationDate": None},
}
PLAIN_CHINESE_FONTS = ("Microsoft YaHei", "PingFang SC", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "SimHei")


@contextmanager
def figure_style(text: str, salt: str = "yoloinject") -> Iterator[None]:
    """Make and save a figure inside this block. `text` is all that it says; `salt` sets the ids in an SVG."""
    style = {**STYLE, "font.family": [*fonts_for(text), "sans-serif"], "svg.hashsalt": salt}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # see `without_font`
        log = logging.getLogger("matplotlib.font_manager")
        log.addFilter(_is_error)  # or it prints a line for each font that has no bold
        try:
            yield
        finally:
            log.removeFilter(_is_error)


def as_bytes(figure: Figure, form: str, dpi: float) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=form, dpi=dpi, metadata=NO_DATES.get(form))
    data = stream.getvalue()
    return data[data.index(b"<svg") :] if form == "svg" else data  # with no prologue, it can also stand in a page


def fonts_for(text: str) -> list[str]:
    """Return matplotlib's own font, and then installed ones for the characters that it lacks."""
    fonts, missing = [FONT], _not_in(FONT, set(text))
    if missing:
        _add_new_fonts()
    installed = {font.name for font in fontManager.ttflist if font.style == "normal" and font.weight == 400}
    others = sorted(name for name in installed if not name.startswith("Last Resort"))  # that one has only boxes
    for name in [*(name for name in PLAIN_CHINESE_FONTS if name in installed), *others]:
        if missing and (still_missing := _not_in(name, missing)) != missing:
            fonts.append(name)
            missing = still_missing
    return fonts


def without_font(text: str) -> str:
    """Return the characters that no installed font has. A PNG or a PDF shows them as boxes."""
    missing = set(text)
    for name in fonts_for(text):
        missing = _not_in(name, missing)
    return "".join(sorted(missing))


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


@cache
def _add_new_fonts() -> None:
    """matplotlib lists the fonts once, and never sees one that is installed later."""
    for file in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # not every font file can be read
            fontManager.addfont(file)


def _not_in(font: str, characters: set[str]) -> set[str]:
    face = get_font(findfont(FontProperties(family=[font])))
    return {each for each in characters if not each.isspace() and not face.get_char_index(ord(each))}
