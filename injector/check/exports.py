"""The formats that `check` can export to: what each one needs, and what its faults mean."""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from yoloinject.check.findings import NOT_KNOWN, Finding, at, row_of
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.interpreter import can_import, install_command
from yoloinject.model.graph import Graph
from yoloinject.probes.messages.trials import ExportOutcome, Format

TRACING = "Avoid Python numbers and branches that depend on a tensor's values: tracing freezes them"
NCNN_AXES = "NCNN has no batch axis: leave axis 0 alone, use at most 5 axes, and avoid slices with a step"
ABOUT_AN_OPERATOR = re.compile(
    "operat|support|not exists|not implemented|conversion rule|Python function", re.IGNORECASE
)


@dataclass(frozen=True)
class Advice:
    title: str
    packages: tuple[str, ...]
    if_it_fails: str
    if_it_differs: str


FORMATS: dict[Format, Advice] = {
    "onnx": Advice(
        "ONNX",
        ("onnx", "onnxruntime"),
        "Use operators that ONNX has; adaptive pooling needs a size that divides its input's",
        TRACING,
    ),
    "ncnn": Advice("NCNN", ("ncnn", "pnnx"), f"Use operators that NCNN has. {NCNN_AXES}", f"{NCNN_AXES}. {TRACING}"),
    "openvino": Advice("OpenVINO", ("openvino",), "Use operators that OpenVINO has", TRACING),
    "torchscript": Advice("TorchScript", (), "Use torch's own operators, and no autograd.Function", TRACING),
}


def require_packages(checkout: Checkout, formats: Iterable[Format], python: Path) -> None:
    """Refuse if a package is missing, or is not the version that ultralytics would install for its export."""
    missing: dict[str, Format] = {}
    for format in formats:
        for package in FORMATS[format].packages:
            if pinned := _pinned_version(checkout, package):
                if _installed_version(python, package) != pinned:
                    missing[f"{package}=={pinned}"] = format
            elif not can_import(python, package):
                missing[package] = format
    if missing:
        options = " ".join(f"--{format}" for format in dict.fromkeys(missing.values()))
        install = install_command(python, *missing)
        raise Refusal(f"{options} needs {' and '.join(missing)}", f"Run: {install}")


def export_finding(graph: Graph, format: Format, outcome: ExportOutcome) -> Finding:
    advice, row = FORMATS[format], row_of(graph, outcome["row"])
    if outcome["verdict"] == "values":
        cause = f"exported to {advice.title}, it computes another output than in torch"
        return at(row, f"{format} values", cause, f"{NOT_KNOWN}, but check these rules. {advice.if_it_differs}")
    if outcome["verdict"] == "load":
        cause = f"it exports to {advice.title}, but the result does not run: {outcome['detail']}"
    else:
        cause = f"it does not export to {advice.title}: {outcome['detail']}"
    cure = advice.if_it_fails if ABOUT_AN_OPERATOR.search(outcome["detail"]) else NOT_KNOWN
    return at(row, f"{format} export", cause, cure)


def _pinned_version(checkout: Checkout, package: str) -> str | None:
    for path in (checkout.package / "engine/exporter.py", *sorted(checkout.package.glob("utils/export/*.py"))):
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        if found := re.search(rf"""check_requirements\(["']{package}==([\d.]+)["']""", text):
            return found[1]
    return None


def _installed_version(python: Path, package: str) -> str:
    script = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
    return subprocess.run([python, "-c", script, package], capture_output=True).stdout.decode(errors="replace").strip()
