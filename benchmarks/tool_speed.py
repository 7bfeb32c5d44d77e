"""Time the tool against fixed yardsticks, as ratios from one run: `python -m benchmarks.tool_speed`."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from tests.support.checkouts import copy_checkout
from yoloinject.catalogue.entries import keys

ROUNDS = 11
TOOL = [sys.executable, "-m", "yoloinject"]
PARSE = "import sys, libcst; [libcst.parse_module(open(path, 'rb').read()) for path in sys.argv[1:]]"
BUILD = """
import sys
from yoloinject.probes.offline import block_network
block_network()
sys.path.insert(0, sys.argv[1])
from ultralytics import YOLO
YOLO("yolo11n.yaml")
"""
FILES = ("nn/tasks.py", "nn/modules/block.py", "nn/modules/__init__.py")


def measure(command: list[str]) -> tuple[float, float]:
    """Return a command's seconds and, where the system tells, its peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    if hasattr(os, "wait4"):
        _, process.returncode, usage = os.wait4(process.pid, 0)
        memory = float(usage.ru_maxrss)
    else:
        memory = float("nan")
    if process.wait():
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - start, memory


def enlarge(tasks: Path) -> None:
    """Make tasks.py ten times its size, with renamed copies of its own classes and functions."""
    text = tasks.read_text(encoding="utf-8")
    definitions = text[text.index("\nclass ") : text.index("\ndef parse_model")]
    copies = 0
    while len(text) < 10 * tasks.stat().st_size:
        copies += 1
        text += re.sub(r"^(class|def) ", rf"\1 Copy{copies}", definitions, flags=re.MULTILINE)
    tasks.write_text(text, encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users have byte code
        os.environ["YOLO_CONFIG_DIR"] = scratch
        usual, large = (copy_checkout(Path(scratch, name)) for name in ("usual", "large"))
        enlarge(large / FILES[0])

        def add(package: Path, *words: str) -> list[str]:
            return [*TOOL, "add", *words, "--target", str(package)]

        commands = {
            "parse": [sys.executable, "-c", PARSE, *(str(usual / file) for file in FILES)],
            "dry run": add(usual, "cot", "--dry-run"),
            "one": add(usual, "cot", "--no-verify"),
            "all": add(usual, *keys(), "--no-verify"),
            "large": add(large, "cot", "--no-verify"),
            "verified": add(usual, "cot"),
            "build": [sys.executable, "-c", BUILD, str(usual.parent)],
            "click": [sys.executable, "-c", "import click"],
            "help": [*TOOL, "--help"],
            "list": [*TOOL, "list"],
        }
        originals = {package / file: (package / file).read_bytes() for package in (usual, large) for file in FILES}
        samples: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
        for _ in range(ROUNDS):  # in turn, so that a busy moment slows both sides of a ratio
            for name, command in commands.items():
                samples[name].append(measure(command))
                for path, data in originals.items():
                    path.write_bytes(data)
                for path in Path(scratch).glob("*/ultralytics/nn/modules/injected_*"):
                    path.unlink()

    seconds = {name: statistics.median(time for time, _ in each) for name, each in samples.items()}
    memory = {name: statistics.median(size for _, size in each) for name, each in samples.items()}
    pairs = [
        ("`add cot --dry-run`", "dry run", "importing libcst and parsing the three files", "parse"),
        ("`add cot`, verified", "verified", "importing ultralytics and building YOLO11n", "build"),
        ("`add` of the whole catalogue", "all", "`add` of one entry", "one"),
        ("`--help`", "help", "`import click`", "click"),
        ("`list`", "list", "`import click`", "click"),
        ("`add` on a `tasks.py` ten times the size", "large", "the usual size", "one"),
    ]
    rows = [
        (
            what,
            f"{seconds[ours]:.3f}",
            against,
            f"{seconds[ours] / seconds[theirs]:.2f}×",
            f"{memory[ours] / memory[theirs]:.2f}×",
        )
        for what, ours, against, theirs in pairs
    ]
    print(tabulate(rows, ("What", "Seconds", "Against", "Time", "Memory"), "github", disable_numparse=True))


if __name__ == "__main__":
    main()
