"""Sweep whole part × model family × release: `python -m benchmarks.part_placements [--pin] [RELEASE...]`.

Each combination is either refused with a reason, or built beside its base. Which of the two it must be stands in
part_placements.txt, so that lost support fails. `--pin` writes that file anew.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tabulate import tabulate

from benchmarks.placements import FAMILIES
from tests.support import fork_server
from tests.support.checkouts import copy_checkout
from yoloinject import Project, Refusal
from yoloinject.catalogue.entries import all_entries
from yoloinject.checkout.checkout import Checkout
from yoloinject.model.lookup import load_model
from yoloinject.variants.make import Variant, make_variant
from yoloinject.variants.request import Request

PINS = Path(__file__).with_suffix(".txt")
RELEASES = ["8.0.136", "8.1.34", "8.2.38", "8.3.0", "8.4.0", "8.4.190"]
LEGEND = f"""\
# For each part and release, one mark for each family: + is written, - is refused, and . is not in that release.
# The families: {", ".join(FAMILIES)}.
"""
BACKBONE = "mobilenetv3_small_100"
NECKS = [entry.key for entry in all_entries() if entry.manifest.neck]
HEADS = [entry.key for entry in all_entries() if entry.manifest.head or entry.manifest.group == "head"]
PARTS: dict[str, dict[str, Any]] = {
    **{levels: {"levels": levels} for levels in ("P2-P5", "P2-P4", "P3-P4", "P3-P6")},
    "P2-P4-trimmed": {"levels": "P2-P4", "trim_backbone": True},
    **{f"neck={key}": {"neck": key} for key in NECKS},
    "backbone": {"backbone": BACKBONE},
    **{f"head={key}": {"head": key} for key in HEADS},
    "backbone+slim": {"backbone": BACKBONE, "neck": "slim"},
    "all-four": {"levels": "P2-P4", "neck": "bifpn", "backbone": BACKBONE, "head": "dyhead"},
}


def prepared(folder: Path, release: str) -> Checkout:
    project = Project(copy_checkout(folder, release))
    for key in dict.fromkeys([*NECKS, *HEADS, "timm"]):
        with contextlib.suppress(Refusal):  # `yaml` then refuses it, which the pins show
            project.add(key, verify=False)
    return Checkout(project.package)


def attempt(checkout: Checkout, family: str, options: dict[str, Any]) -> Variant | None:
    try:
        return make_variant(checkout, Request(family, **options), Path(sys.executable))
    except Refusal:
        return None


def has_family(checkout: Checkout, family: str) -> bool:
    try:
        load_model(checkout, family)
    except Refusal:
        return False
    return True


def built(package: Path, configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "request.json").write_text(json.dumps(configs))
        command = [sys.executable, Path(__file__).with_name("part_facts.py"), package, scratch]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        facts: list[dict[str, Any]] = json.loads(Path(scratch, "answer.json").read_bytes())
    return facts


def faults(made: Variant, options: dict[str, Any], ours: dict[str, Any], base: dict[str, Any]) -> Iterator[str]:
    if ours["error"]:
        yield ours["error"]
        return
    low, high = map(int, re.findall(r"\d", options.get("levels", "00")))
    strides = [2**level for level in range(low, high + 1)] if low else base["strides"]
    if sorted(ours["strides"]) != sorted(strides):
        yield f"the head reads the strides {ours['strides']}, and not {strides}"
    if ours["task"] != base["task"]:
        yield f"the task is {ours['task']}"
    head = made.rows[-1]
    if head.origin and head.module == head.origin.module and ours["class_branch"] != base["class_branch"]:
        yield f"the head's class branch starts with {ours['class_branch']}, and not with {base['class_branch']}"
    read = {source for row in made.model.document.rows for source in row.inputs}
    if dead := [row.index for row in made.rows[:-1] if row.index not in read]:
        yield f"nothing reads row {dead[0]}"
    for row, layer in zip(made.rows, ours["rows"], strict=True):
        old = base["rows"][row.origin.index] if row.origin and not row.changed else None
        if old and old["inputs"] == layer["inputs"] and old != layer:
            yield f"row {row.index} has the inputs that it had, and is another layer"


def sweep(release: str, folder: Path, totals: Counter[str]) -> dict[str, str]:
    """Return each part's marks."""
    checkout, marks = prepared(folder, release), dict.fromkeys(PARTS, "")
    for family in FAMILIES:
        if not has_family(checkout, family):
            marks = {part: so_far + "." for part, so_far in marks.items()}
            continue
        tried = {part: attempt(checkout, family, options) for part, options in PARTS.items()}
        marks = {part: so_far + ("+" if tried[part] else "-") for part, so_far in marks.items()}
        written = {part: made for part, made in tried.items() if made}
        configs = [load_model(checkout, family).config, *(made.model.config for made in written.values())]
        base, *results = built(checkout.package, configs)
        totals["Refused"] += len(tried) - len(written)
        for (part, made), ours in zip(written.items(), results, strict=True):
            wrong = next(faults(made, PARTS[part], ours, base), None)
            totals["Wrong" if wrong else "Right"] += 1
            if wrong:
                print(f"{release} {family} {part}: {wrong}", file=sys.stderr, flush=True)
    return marks


def read_pins() -> dict[str, dict[str, str]]:
    header, *lines = (line.split() for line in PINS.read_text().splitlines() if not line.startswith("#"))
    return {release: {line[0]: line[column] for line in lines} for column, release in enumerate(header[1:], 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", default=RELEASES)
    parser.add_argument("--pin", action="store_true", help="accept today's refusals")
    options = parser.parse_args()
    pins, rows = read_pins(), []
    os.environ["PYTHONPATH"] = str(Path(fork_server.__file__).with_name("startup"))  # so torch is imported once
    with tempfile.TemporaryDirectory() as scratch, fork_server.serving():
        for release in options.releases:
            totals = Counter(dict.fromkeys(("Right", "Wrong", "Refused", "Not as pinned"), 0))
            marks = sweep(release, Path(scratch, release), totals)
            if options.pin:
                pins[release] = marks
                lines = [[part, *(each.get(part, "?") for each in pins.values())] for part in PARTS]
                PINS.write_text(LEGEND + tabulate(lines, ["part", *pins], "plain", disable_numparse=True) + "\n")
            for part, pinned in pins.get(release, {}).items():
                if pinned not in ("?", marks.get(part)):
                    totals["Not as pinned"] += 1
                    print(f"{release} {part}: {marks.get(part)}, and pinned as {pinned}", file=sys.stderr)
            rows.append({"Release": release, **totals})
    print(tabulate(rows, "keys", "github", disable_numparse=True))
    sys.exit(any(row["Wrong"] or row["Not as pinned"] for row in rows))


if __name__ == "__main__":
    main()
