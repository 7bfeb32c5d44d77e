"""The report's heatmap. It is made once and kept, so the report can be written again without images or weights."""

from collections.abc import Sequence
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.figures.heatmap.looking import Row, look_at
from yoloinject.figures.heatmap.page import Page
from yoloinject.probes.messages.heatmap import CONFIDENCE, TASKS, HeatmapRequest, HeatModel
from yoloinject.probes.training.digest import digest
from yoloinject.progress import Progress, Step
from yoloinject.study.folder import Study
from yoloinject.study.summary import ModelResult, Summary

PICTURE = "plots/heatmap.jpg"
SHOWS = "plots/heatmap.sha256"  # of the runs and the titles in the picture
SIDE = 400  # the pixels on the longer side of a panel


def kept_heatmap(study: Study, summary: Summary) -> bytes | None:
    """Return the picture, if there is one of these very runs."""
    picture, shows = study.folder / PICTURE, study.folder / SHOWS
    if picture.is_file() and shows.is_file() and shows.read_bytes() == _identity(summary):
        return picture.read_bytes()
    return None


def keep_heatmap(
    study: Study, summary: Summary, images: Sequence[str], checkout: Checkout, python: Path, progress: Progress
) -> None:
    """Make the picture from each model's first run, unless it is there already or would show nothing."""
    if kept_heatmap(study, summary):
        return
    for name in (SHOWS, PICTURE):
        (study.folder / name).unlink(missing_ok=True)
    if summary.not_learnt or summary.settings.task not in TASKS:
        return
    files = {each.label: study.run_folder(each.name, min(each.runs)) / "weights/best.pt" for each in _scored(summary)}
    files = {label: file for label, file in files.items() if file.is_file()}  # the user may have deleted weights
    if not files:
        return
    progress(Step("heatmap", f"{len(images)} validation images"))
    request = HeatmapRequest(
        models=[HeatModel(checkpoint=str(file), rows=None) for file in files.values()],
        images=list(images),
        method="layercam",
        classes=[],
        conf=CONFIDENCE,
        imgsz=None,
        device="cpu",  # a few images need no GPU, which another job may be using
        side=SIDE,
    )
    rows = [row for row in look_at(request, checkout, python) if isinstance(row, Row)]
    if not rows:
        raise Refusal("none of the images can be read", "Check --data.")
    study.write(PICTURE, Page(rows, list(files), request).saved_as("jpg"))
    study.write(SHOWS, _identity(summary))


def _scored(summary: Summary) -> list[ModelResult]:
    return [result for result in summary.results if result.runs]


def _identity(summary: Summary) -> bytes:
    """A run that was trained again has taken another time."""
    firsts = [(each, each.runs[min(each.runs)]) for each in _scored(summary)]
    return digest([f"{each.name} {each.label} {run.seed} {run.seconds}" for each, run in firsts]).encode()
