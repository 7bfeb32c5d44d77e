"""Sweep entry × model family × placement: `python -m benchmarks.placements [FAMILY...]`.

Each combination is either refused with a reason, or built beside its base and compared layer by layer.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from tests.support.checkouts import copy_checkout
from tests.support.cli import yoloinject
from tests.support.variants import build_beside_bases, differences, variant
from yoloinject.catalogue.entries import keys
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.probe_runner import ProbeFailure
from yoloinject.variants.make import Variant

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


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        package = copy_checkout(Path(scratch))
        yoloinject("add", *keys(), "--target", package, "--no-verify")
        checkout, rows, totals = Checkout(package), [], Counter[str]()
        for family in sys.argv[1:] or FAMILIES:
            variants, refused = [], 0
            for key in keys():
                for placement in PLACEMENTS:
                    try:
                        variants.append(variant(checkout, family, key, **placement))
                    except Refusal:
                        refused += 1
            wrong = faults(package, variants)
            print(family, *wrong, sep="\n  ", file=sys.stderr, flush=True)
            counts = {"Right": len(variants) - len(wrong), "Wrong": len(wrong), "Refused": refused}
            rows.append({"Family": family, **counts})
            totals.update(counts)
    print(tabulate([*rows, {"Family": "all", **totals}], "keys", "github"))
    sys.exit(bool(totals["Wrong"]))


if __name__ == "__main__":
    main()
