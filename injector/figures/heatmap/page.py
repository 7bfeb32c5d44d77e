"""One picture: a row for each image, with the original and then a column for each model."""

import gc
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from yoloinject.console import printable
from yoloinject.figures.heatmap.looking import Row
from yoloinject.figures.saving import as_bytes, figure_style
from yoloinject.probes.messages.heatmap import Found, HeatmapRequest, Method, Seen

# In inches.
PANEL = 2.4  # the longer side of an image
GAP = 0.06
LINE = 0.16  # of text
KEY = 0.5

COLOURS = "inferno"  # it grows steadily lighter, so it also reads without colour
OPACITY = 0.58
BOXES = "#7ff0ff"  # no colour of the heat is near it
GREY = "#444444"
MOST_LABELS = 6  # more would hide the heat
METHOD_NAMES: dict[Method, str] = {"layercam": "LayerCAM", "activation": "Squared activations"}


@dataclass(frozen=True)
class Page:
    rows: Sequence[Row]
    titles: Sequence[str]
    request: HeatmapRequest

    @property
    def text(self) -> str:
        """Return all that may need another font."""
        names = {found["name"] for row in self.rows for seen in row.look["models"] for found in seen["detections"]}
        files = [row.path.name for row in self.rows]
        return printable("".join([*self.titles, *self.request["classes"], *names, *files]))

    def saved_as(self, form: str) -> bytes:
        with figure_style(self.text):
            data = as_bytes(self._figure(), form, dpi=self.request["side"] / PANEL)
        gc.collect()  # a figure refers to itself, so the pixels of many pages would pile up
        return data

    def _figure(self) -> Figure:
        titles = [_wrapped(printable(title), 27) for title in ("Image", *self.titles)]
        header = GAP + (max(map(len, titles)) * 1.2 + 1) * LINE
        heights = [PANEL * row.image.shape[0] / max(row.image.shape[:2]) for row in self.rows]
        sheet = _Sheet(GAP + len(titles) * (PANEL + GAP), header + sum(heights) + len(heights) * (LINE + GAP) + KEY)
        centres = [GAP + PANEL / 2 + column * (PANEL + GAP) for column in range(len(titles))]

        for centre, lines in zip(centres, titles, strict=True):
            sheet.write("\n".join(lines), centre, header - LINE, va="bottom", size=10, color="black")
        for centre, seen in zip(centres[1:], self.rows[0].look["models"], strict=True):
            sheet.write(_shortened(_settings(seen)), centre, header - LINE + 0.01)
        top = header
        for row, height in zip(self.rows, heights, strict=True):
            self._draw_row(sheet, row, centres, top, height)
            top += height + LINE + GAP
        self._draw_key(sheet, top)
        return sheet.figure

    def _draw_row(self, sheet: "_Sheet", row: Row, centres: list[float], top: float, height: float) -> None:
        panels = [(row.image, list[Found](), row.path.name)]
        for seen, heat in zip(row.look["models"], row.heat, strict=True):
            found = seen["detections"]
            pixels = overlay(row.image, heat) if heat.any() else row.image
            panels.append((pixels, found, self._caption(found, has_heat=bool(heat.any()))))
        for centre, (pixels, found, caption) in zip(centres, panels, strict=True):
            axes = sheet.axes(centre - PANEL / 2, top, PANEL, height)
            axes.imshow(pixels, extent=(0, row.look["width"], row.look["height"], 0), interpolation="none")
            axes.set_autoscale_on(False)
            axes.set_axis_off()
            _draw_detections(axes, found, has_heat=pixels is not row.image)
            sheet.write(_shortened(printable(caption)), centre, top + height + 0.03)

    def _caption(self, detections: list[Found], *, has_heat: bool) -> str:
        if not detections:
            return f"Nothing detected at conf {self.request['conf']:g}"
        counts = Counter(found["name"] for found in detections).most_common()
        entries = [f"{name} × {count}" for name, count in counts]
        start = "" if has_heat else "No heat; "
        caption = start + ", ".join(entries)
        while len(entries) > 1 and _shortened(caption) != caption:  # a cut through a count would give a wrong one
            entries.pop()
            caption = start + ", ".join([*entries, "…"])
        return caption

    def _draw_key(self, sheet: "_Sheet", top: float) -> None:
        middle = sheet.width / 2
        axes = sheet.axes(middle - 0.9, top + GAP, 1.8, 0.1)
        ramp = np.arange(256, dtype=np.uint8)[None]
        axes.imshow(overlay(np.full((1, 256, 3), 128, np.uint8), ramp), aspect="auto", interpolation="none")
        axes.set_axis_off()
        sheet.write("0", middle - 0.95, top + GAP, ha="right")
        sheet.write("the panel's maximum", middle + 0.95, top + GAP, ha="left")
        method, classes = METHOD_NAMES[self.request["method"]], ", ".join(self.request["classes"])
        subject = f"{method} for class {printable(classes)}" if classes else method
        sheet.write(f"{subject}. Each panel has its own scale.", middle, top + GAP + LINE)


class _Sheet:
    """A figure on which things are put by inches from its top left corner."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.figure = Figure((width, height))

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = self.height - top - height
        return self.figure.add_axes((left / self.width, bottom / self.height, width / self.width, height / self.height))

    def write(self, text: str, x: float, y: float, **style: Any) -> None:
        style = {"ha": "center", "va": "top", "size": 7, "color": GREY, **style}
        self.figure.text(x / self.width, 1 - y / self.height, text, **style)


def overlay(image: NDArray[np.uint8], heat: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Lay the heat on the image in grey, so that all colour is heat."""
    colours = matplotlib.colormaps[COLOURS](heat, bytes=True)[..., :3]
    mixed: NDArray[np.float64] = OPACITY * colours + (1 - OPACITY) * image.mean(axis=2, keepdims=True)
    return mixed.round().astype(np.uint8)


def _draw_detections(axes: Axes, detections: list[Found], *, has_heat: bool) -> None:
    # Heat makes the image dark. Without heat, a pale line needs a dark edge.
    style: dict[str, Any] = {"path_effects": [] if has_heat else [withStroke(linewidth=1.5, foreground="black")]}
    boxes = [found["corners"] for found in detections]
    masks = [found["outline"] for found in detections if found["outline"]]
    for shapes, line in ((boxes, 0.5), (masks, 0.35)):
        axes.add_collection(PolyCollection(shapes, facecolors="none", edgecolors=BOXES, linewidths=line, **style))
    if keypoints := [point for found in detections for point in found["keypoints"]]:
        xs, ys = zip(*keypoints, strict=True)
        axes.scatter(xs, ys, s=2, color=BOXES, linewidths=0, **style)
    if len(detections) <= MOST_LABELS:
        for found in reversed(detections):  # the surest comes on top
            _draw_label(axes, found)


def _draw_label(axes: Axes, found: Found) -> None:
    """Write above the box, and inside the image."""
    (_, width), (height, _) = axes.get_xlim(), axes.get_ylim()
    xs, ys = zip(*found["corners"], strict=True)
    at_right, at_top = min(xs) > 0.7 * width, min(ys) < 0.05 * max(width, height)
    axes.text(
        min(max(xs), width) if at_right else max(min(xs), 0),
        max(min(ys), 0),
        f"{printable(found['name'])} {found['confidence']:.2f}",
        ha="right" if at_right else "left",
        va="top" if at_top else "bottom",
        size=5.5,
        color=BOXES,
        bbox={"facecolor": "black", "alpha": 0.55, "linewidth": 0, "pad": 0.6},
        clip_on=True,
    )


def level_names(seen: Seen) -> str:
    return "/".join(f"P{level}" for level in seen["levels"])


def _settings(seen: Seen) -> str:
    rows = f"row{'s' if len(seen['rows']) > 1 else ''} {', '.join(map(str, seen['rows']))}"
    return f"{seen['imgsz']} px, {level_names(seen)}, {rows}"


def _wrapped(text: str, room: int) -> list[str]:
    return textwrap.wrap(text, _fitting(text, room)) or [""]


def _shortened(text: str, room: int = 42) -> str:
    count = _fitting(text, room)
    return text if len(text) <= count else f"{text[: count - 11]}…{text[-10:]}"


def _fitting(text: str, room: int) -> int:
    """Return how many of a text's characters fit in the room of so many Latin ones. A Chinese one takes two."""
    wide = sum(unicodedata.east_asian_width(each) in ("W", "F") for each in text)
    return room * len(text) // (len(text) + wide) if text else room
