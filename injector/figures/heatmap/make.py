"""The work of the `heatmap` command."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import get_args

from yoloinject.check.run import check_image_size
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.figures.files import ensure_replaceable, picture_format, picture_kind, write_picture
from yoloinject.figures.heatmap.checkpoints import TRAINED, heat_model, parse_layers
from yoloinject.figures.heatmap.looking import Row, look_at
from yoloinject.figures.heatmap.page import Page, level_names
from yoloinject.figures.heatmap.pages import later_pages, page_file
from yoloinject.figures.heatmap.result import Detection, Heatmap
from yoloinject.figures.heatmap.sources import find_images
from yoloinject.figures.heatmap.titles import titles_of
from yoloinject.figures.saving import without_font
from yoloinject.probes.messages.heatmap import HeatmapRequest, Method
from yoloinject.progress import Progress, Step

FORMATS = ("png", "pdf", "svg")
ROWS_PER_PAGE = 6
SIDE = 640  # the pixels on the longer side of a panel


def make_heatmap(
    checkout: Checkout,
    python: Path,
    checkpoints: Sequence[Path],
    *,
    source: Sequence[str],
    output: Path | None,
    layers: Sequence[str],
    method: Method,
    classes: Sequence[str],
    conf: float,
    imgsz: int | None,
    titles: Sequence[str],
    device: str | None,
    progress: Progress,
) -> Heatmap:
    _check_options(method, classes, conf, imgsz)
    form = picture_format(output, FORMATS, "heatmap") if output else "png"
    places = parse_layers(layers)
    titles = _titles(checkpoints, titles)
    images = _without_our_pictures(find_images(source), progress)
    if output:
        for number in range(math.ceil(len(images) / ROWS_PER_PAGE)):
            ensure_replaceable(page_file(output, number + 1), "heatmap")
    request = HeatmapRequest(
        models=[heat_model(checkout, python, path, places) for path in checkpoints],
        images=[str(path) for path in images],
        method=method,
        classes=list(classes),
        conf=conf,
        imgsz=imgsz,
        device=device,
        side=SIDE,
    )

    progress(Step("load", ", ".join(map(shown, checkpoints))))
    tally, pages, preview = _Tally(titles, progress), list[Path](), b""
    with closing(look_at(request, checkout, python)) as found:
        for rows in _in_pages(tally.readable(found)):
            page = Page(rows, titles, request)
            done = len(tally.detections) + len(tally.skipped)
            count, fraction = f"{done:,} of {len(images):,} images", done / len(images)
            if output:
                data = page.saved_as(form)
                preview = preview or (data if form == "png" else page.saved_as("png"))
                pages.append(page_file(output, len(pages) + 1))
                progress(Step(write_picture(pages[-1], data, "heatmap"), f"{shown(pages[-1])}  ({count})", fraction))
            else:
                preview = preview or page.saved_as("png")
                progress(Step("run", count, fraction))
            tally.characters.update("" if form == "svg" else page.text)  # the viewer draws an SVG's text
    if not tally.detections:
        raise Refusal("none of the images can be read", "Give --source images that `yolo predict` can read.")
    if output:
        for file in later_pages(output, len(pages)):
            file.unlink()
            progress(Step("remove", f"{shown(file)}, a page of an earlier run"))
    warnings = list(tally.warnings(conf))
    if any(model["rows"] for model in request["models"]) and len(set(tally.levels.values())) > 1:
        levels = ", ".join(f"{level} in {title}" for title, level in tally.levels.items())
        warnings.append(
            f"--layer {','.join(layers)} means different levels: {levels}. "
            "To compare one level, name it, as in --layer P4."
        )
    return Heatmap(pages, titles, tally.detections, tally.skipped, warnings, preview)


def _without_our_pictures(images: Sequence[Path], progress: Progress) -> list[Path]:
    """An earlier heatmap or a diagram may lie among the images."""
    others = []
    for path in images:
        if path.suffix.lower() == ".png" and (kind := picture_kind(path)):
            progress(Step("skip", f"{shown(path)}: it is a {kind} from yoloinject"))
        else:
            others.append(path)
    if not others:
        raise Refusal("--source has only pictures that yoloinject made", "Give --source the original images.")
    return others


def _check_options(method: Method, classes: Sequence[str], conf: float, imgsz: int | None) -> None:
    if method not in get_args(Method):
        raise Refusal(f"there is no method {method!r}", f"Choose {' or '.join(get_args(Method))}.")
    if classes and method == "activation":
        raise Refusal("--method activation gives the same heat for every class", "Leave out --class or --method.")
    if not isinstance(conf, int | float) or not 0 < conf < 1:
        raise Refusal(f"--conf {conf} is not a confidence", "Give a number between 0 and 1, such as 0.25.")
    if imgsz is not None:
        check_image_size(imgsz)


def _titles(checkpoints: Sequence[Path], given: Sequence[str]) -> list[str]:
    if not checkpoints:
        raise Refusal("no checkpoint is given", TRAINED)
    [(commonest, times)] = Counter(path.resolve() for path in checkpoints).most_common(1)
    if times > 1:
        raise Refusal(f"{shown(commonest)} is given twice", "Give each checkpoint once.")
    if given and not len(given) == len(set(given)) == len(checkpoints):
        raise Refusal("the titles do not match the checkpoints", "Give a different --title for each, or give none.")
    return list(given) or titles_of(checkpoints)


def _in_pages(rows: Iterator[Row]) -> Iterator[list[Row]]:
    while page := list(islice(rows, ROWS_PER_PAGE)):
        yield page


class _Tally:
    """What is kept of the rows once they are drawn."""

    def __init__(self, titles: Sequence[str], progress: Progress) -> None:
        self.titles, self.progress = titles, progress
        self.detections: dict[Path, dict[str, list[Detection]]] = {}
        self.skipped: list[Path] = []
        self.levels: dict[str, str] = {}  # by title
        self.without_heat = Counter[str]()
        self.characters = set[str]()

    def readable(self, rows: Iterable[Row | Path]) -> Iterator[Row]:
        for row in rows:
            if isinstance(row, Path):
                self.skipped.append(row)
                self.progress(Step("skip", f"{shown(row)}: ultralytics cannot read it"))
            else:
                self._note(row)
                yield row

    def warnings(self, conf: float) -> Iterator[str]:
        total = len(self.detections)
        for title in self.titles:
            if empty := sum(not found[title] for found in self.detections.values()):
                yield (
                    f"{title} detects nothing in {empty} of {total} images at --conf {conf:g}, so they show no heat."
                )
            if cold := self.without_heat[title]:
                yield f"{title} has detections but no heat in {cold} of {total} images. Try another --layer."
        if missing := without_font("".join(self.characters)):
            yield f"no installed font has {missing[:10]}, so the picture shows boxes. Write an .svg instead."

    def _note(self, row: Row) -> None:
        self.detections[row.path] = {}
        for title, seen, heat in zip(self.titles, row.look["models"], row.heat, strict=True):
            found = [Detection(each["name"], each["confidence"], each["corners"]) for each in seen["detections"]]
            self.detections[row.path][title] = found
            self.levels[title] = level_names(seen)
            if found and not heat.any():
                self.without_heat[title] += 1
