"""Sweep entry × model family × placement: `python -m benchmarks.placements [--no-build] [--pin] [FAMILY...]`.

Each combination is either refused with a reason, or built beside its base and compared layer by layer. Which of the
two it must be stands in placements.txt, so that lost support fails. `--pin` writes that file anew.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.variants import build_beside_bases, differences, variant
from yoloinject.catalogue.entries import all_entries
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.probe_runner import ProbeFailure
from yoloinject.variants.make import Variant

MODULES = [entry.key for entry in all_entries() if entry.manifest.recommend]  # part_placements.py has the rest
PINS = Path(__file__).with_suffix(".txt")
LEGEND = """\
# For each entry and family, one mark for each placement: + is written, and - is refused.
# The placements: recommended; --replace all, C2PSA, down, up, concat; all with where=unit; --insert.
"""
FAMILIES = ["yolov3-tiny", "yolov5n", "yolov6n", "yolov8n-p2", "yolov9t", "yolov10n", "yolo11n-seg", "yolo11n-cls"]
FAMILIES += ["yolo12n", "yolo26n-pose", "yolov8n-rtdetr"]
PLACEMENTS: list[dict[str, str]] = [
    {},
    *({"replace": places} for places in ("all", "C2PSA", "down", "up", "concat")),
    {"replace": "all", "where": "unit"},
    {"insert": "after:backbone,before:Detect"},
]


def faults(package: Path, variants: list[Variant]) -> list[str]:
    try:
        built = build_beside_bases(package, variants)
    except ProbeFailure as failure:
        if len(variants) == 1:
            return [f"{variants[0].name}: {failure.error}"]
        middle = len(variants) // 2
        return faults(package, variants[:middle]) + faults(package, variants[middle:])
    found = ((made, differences(made, *pair)) for made, pair in zip(variants, built, strict=True))
    return [f"{made.name}: {wrong[0]}" for made, wrong in found if wrong]


def attempt(checkout: Checkout, family: str, key: str, placement: dict[str, str]) -> Variant | None:
    try:
        made: Variant = variant(checkout, family, key, **placement)
    except Refusal:
        return None
    return made


def read_pins() -> dict[str, dict[str, str]]:
    """Return the marks by family and entry."""
    header, *lines = (line.split() for line in PINS.read_text().splitlines() if not line.startswith("#"))
    return {family: {line[0]: line[column] for line in lines} for column, family in enumerate(header[1:], 1)}


def write_pins(pins: dict[str, dict[str, str]]) -> None:
    lines = [[key, *(marks.get(key, "?") for marks in pins.values())] for key in MODULES]
    PINS.write_text(LEGEND + tabulate(lines, ["entry", *pins], "plain", disable_numparse=True) + "\n")


def unpinned(found: dict[str, str], pinned: dict[str, str]) -> list[str]:
    """An entry that has no pins yet passes, so that a new one needs no edit here."""
    return [
        f"{key} {placement or 'as recommended'}: {'no longer refused' if now == '+' else 'support is lost'}"
        for key in found.keys() & pinned.keys()
        for placement, now, then in zip(PLACEMENTS, found[key], pinned[key], strict=False)
        if then != "?" and now != then
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--no-build", action="store_true", help="only compare the refusals, which needs no torch")
    parser.add_argument("--pin", action="store_true", help="accept today's refusals")
    options = parser.parse_args()
    pins, rows, totals = read_pins(), [], Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        package = copy_checkout(Path(scratch))
        yoloinject("add", *MODULES, "--target", package, "--no-verify")
        checkout = Checkout(package)
        for family in options.families:
            tried = {key: [attempt(checkout, family, key, each) for each in PLACEMENTS] for key in MODULES}
            marks = {key: "".join("+" if made else "-" for made in results) for key, results in tried.items()}
            if options.pin:
                pins[family] = marks
            variants = [made for results in tried.values() for made in results if made]
            wrong = [] if options.no_build else faults(package, variants)
            changed = unpinned(marks, pins.get(family, {}))
            print(family, *wrong, *changed, sep="\n  ", file=sys.stderr, flush=True)
            refused = len(tried) * len(PLACEMENTS) - len(variants)
            counts = {"Written": len(variants), "Wrong": len(wrong), "Refused": refused, "Not as pinned": len(changed)}
            rows.append({"Family": family, **counts})
            totals.update(counts)
    if options.pin:
        write_pins(pins)
    print(tabulate([*rows, {"Family": "all", **totals}], "keys", "github"))
    sys.exit(bool(totals["Wrong"] or totals["Not as pinned"]))


if __name__ == "__main__":
    main()
