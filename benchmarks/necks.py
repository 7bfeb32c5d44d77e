"""Put every neck on every family, and build and run the result: `python -m benchmarks.necks`."""

import re
import sys
import tempfile
from pathlib import Path

import click

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.drawings import draw_dataset
from tests.support.resuming import resumed_epochs
from tests.support.variants import PYTHON
from yoloinject import Project
from yoloinject.catalogue.entries import all_entries
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages.measure import MEASURE, MeasuredRow
from yoloinject.variants.make import Variant, make_variant
from yoloinject.variants.request import Request

NECKS = [entry.key for entry in all_entries() if entry.manifest.neck]
BASES = (
    *("yolov3-tiny", "yolov3-spp", "yolov5n", "yolov5n-p6", "yolov6n", "yolov8n", "yolov8n-ghost-p2", "yolov8n-pose"),
    *("yolov8n-worldv2", "yolov8n-rtdetr", "yolov9t", "yolov9e", "yolov10n", "yolo11m", "yolo11n-obb", "yolo12n"),
    *("yolo12l", "yolo26n-seg", "yolo26n-p6", "yolo26n-sem", "yolo26n-depth", "yoloe-11n-seg", "rtdetr-l"),
)
SIZE = 128  # older RT-DETR heads need 300 positions


@click.command(help=__doc__)
@click.option("--release", help="The version of ultralytics.  [default: the installed one]")
@click.option("--in-use", is_flag=True, help="On YOLO11n, also check each neck with ONNX, train it and resume it.")
@click.argument("bases", nargs=-1)
def main(release: str | None, in_use: bool, bases: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        package = copy_checkout(Path(scratch), release)
        yoloinject("add", *NECKS, "--target", package, "--no-verify")
        checkout, variants = Checkout(package), []
        for base in bases or BASES:
            for neck in NECKS:
                try:
                    variants.append(make_variant(checkout, Request(base, neck=neck), PYTHON))
                except Refusal as refusal:
                    print(f"{base} with {neck} is refused: {refusal.cause}")
        faults = _faults(package, variants)
        print(f"{len(variants) - len(faults)} of {len(variants)} models build and run.")
        if in_use:
            faults += _faults_in_use(package, Path(scratch))
    print("\n".join(faults) or "There is no fault.")
    sys.exit(bool(faults))


def _faults(package: Path, variants: list[Variant]) -> list[str]:
    """Build the variants in one process. If one of them stops it, halve the list until that one is found."""
    request = {"configs": [made.model.config for made in variants], "size": SIZE}
    try:
        built = run_probe(MEASURE, request, package, PYTHON, timeout=3600)
    except ProbeFailure as failure:
        if len(variants) == 1:
            return [f"{variants[0].name} fails: {failure.error}"]
        middle = len(variants) // 2
        return _faults(package, variants[:middle]) + _faults(package, variants[middle:])
    pairs = zip(variants, built, strict=True)
    return [f"{made.name} has a wrong level in a comment" for made, layers in pairs if not _is_as_stated(made, layers)]


def _faults_in_use(package: Path, folder: Path) -> list[str]:
    project, settings = Project(package), {"gfpn": {"block": "CSPStage"}}
    paths = [
        project.yaml(base="yolo11n", neck=neck, set=settings.get(neck, {}), output=folder / f"yolo11n-{neck}.yaml").path
        for neck in NECKS
    ]
    result = project.check(*paths, onnx=True, cost=False, imgsz=64)
    faults = [f"{model.word}: {finding}" for model in result.models for finding in model.report.findings]
    epochs = resumed_epochs(package, paths, draw_dataset(folder / "drawings"), folder)
    if epochs != [[1, True]] * len(NECKS):
        faults.append(f"After resuming, these epochs ran: {epochs}")
    return faults


def _is_as_stated(made: Variant, layers: list[MeasuredRow]) -> bool:
    """Tell whether each output has the stride of its comment, such as (P3/8)."""
    lines = made.model.document.text.splitlines()
    stated = {row.index: re.search(r"\(P\d/(\d+)", lines[row.line - 1]) for row in made.model.document.rows}
    return all(layers[index]["stride"] == int(comment[1]) for index, comment in stated.items() if comment)


if __name__ == "__main__":
    main()
