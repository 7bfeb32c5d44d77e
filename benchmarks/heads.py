"""Train, resume, fuse and export every head on each family and task: `python -m benchmarks.heads [HEAD...]`."""

import sys
import tempfile
from pathlib import Path

from tests.support.checkouts import copy_checkout
from tests.support.heads import faults_in_life
from yoloinject import Project
from yoloinject.catalogue.entries import all_entries

FAMILIES = ("yolov8n", "yolo11n", "yolo26n")
TASKS = ("", "-seg", "-pose", "-obb")


def main() -> None:
    heads = sys.argv[1:] or [entry.key for entry in all_entries() if entry.manifest.group == "head"]
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        package = copy_checkout(Path(scratch))
        Project(package).add(*heads, verify=False)
        for head in heads:
            cases = [(family + task, head) for family in FAMILIES for task in TASKS if not task or head != "rtdetr"]
            faults = faults_in_life(package, Path(scratch), cases)
            failures += len(faults)
            print(f"{head:<10} {len(cases) - len(faults)} of {len(cases)} models pass", *faults.items(), flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
