"""Check every stock yaml of the installed ultralytics, where any finding is a false alarm, and time the command.

python benchmarks/check_stock.py [faults] [times] [exports]
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from yoloinject.check.examine import Subject, check_models
from yoloinject.check.run import check
from yoloinject.checkout.checkout import Checkout
from yoloinject.interpreter import imported_copy
from yoloinject.model.file_names import Loader
from yoloinject.model.lookup import load_model
from yoloinject.tables import Table

PYTHON = Path(sys.executable)
TIMED = ("yolo11n", "yolo26n", "rtdetr-x", "yolov9e-seg", "yolov3-spp")  # two common models, and the heaviest three
EXPORTED = ("yolo11n", "yolo11n-seg", "yolo11n-pose", "yolo11n-obb", "yolo11n-cls", "yolo26n", "rtdetr-l", "yolov9e")
AT_ONCE = 11  # models that share a pair of child processes


def count_false_alarms(checkout: Checkout) -> int:
    paths = [path for path in Loader(checkout).yamls if "models" in path.relative_to(checkout.package).parts]
    clean = alarms = 0
    for start in range(0, len(paths), AT_ONCE):
        subjects = [Subject(load_model(checkout, str(path)), path) for path in paths[start : start + AT_ONCE]]
        for subject, report in zip(subjects, check_models(checkout, subjects, PYTHON), strict=True):
            notes = [*map(str, report.findings), *(f"not checked: {what}" for what in report.unchecked)]
            print(f"{subject.model.name:<24}{' | '.join(notes) or 'clean'}", flush=True)
            clean += not notes
            alarms += any(finding.kind != "download" for finding in report.findings)
    print(f"ultralytics {checkout.version}: {len(paths)} yamls, {clean} clean, {alarms} with a false alarm")
    return alarms


def try_exports(checkout: Checkout) -> None:
    """Some stock blocks really are wrong in NCNN, so a finding here is not counted as a false alarm."""
    formats = {"onnx": True, "ncnn": True, "openvino": True, "torchscript": True}
    for name in EXPORTED:
        [model] = check(checkout, PYTHON, name, imgsz=128, cost=False, **formats).models
        notes = [*map(str, model.report.findings), *(f"not checked: {what}" for what in model.report.unchecked)]
        print(f"{name:<24}{' | '.join(notes) or 'clean'}", flush=True)


def time_command(checkout: Checkout, name: str) -> tuple[str, str, str]:
    command = [sys.executable, "-m", "yoloinject", "check", name, "--target", str(checkout.package)]
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return name, f"{time.perf_counter() - start:.0f}", f"{processor:.0f}"


def main() -> None:
    parts = sys.argv[1:] or ["faults", "times"]
    package = imported_copy(PYTHON) or sys.exit("ultralytics is not installed")
    checkout = Checkout(package)
    alarms = count_false_alarms(checkout) if "faults" in parts else 0
    if "exports" in parts:
        try_exports(checkout)
    if "times" in parts:
        print(Table(("model", "seconds", "processor seconds"), [time_command(checkout, name) for name in TIMED]))
    sys.exit(bool(alarms))


if __name__ == "__main__":
    main()
