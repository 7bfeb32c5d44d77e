"""The work of `check`: from the names of models to a result."""

import copy
from dataclasses import dataclass
from pathlib import Path

from yoloinject.check.case import Settings, Subject
from yoloinject.check.examine import check_models
from yoloinject.check.exports import require_packages
from yoloinject.check.findings import Finding, Report
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.document import Malformed
from yoloinject.model.lookup import SUFFIXES, Model, find_origin, load_model
from yoloinject.probes.messages.trials import Format
from yoloinject.progress import Progress, ignore
from yoloinject.tables import ShownAsTable, Table

SMALLEST_SIZE, LARGEST_SIZE = 32, 2048


@dataclass(frozen=True)
class CheckedModel:
    word: str  # the name or path, as it was given
    subject: Subject | None  # None if the file is no model yaml
    report: Report


@dataclass(frozen=True)
class CheckResult(ShownAsTable):
    models: tuple[CheckedModel, ...]
    settings: Settings
    warnings: tuple[str, ...]  # about the request, not about a model

    @property
    def ok(self) -> bool:
        """Tell whether no model has an error. It may have warnings, and trials that could not be made."""
        return all(model.report.ok for model in self.models)

    @property
    def findings(self) -> list[Finding]:
        return [finding for model in self.models for finding in model.report.findings]

    def table(self) -> Table:
        rows = []
        for model in self.models:
            report = model.report
            rows += [(model.word, "warning" if each.warning else "error", str(each)) for each in report.findings]
            if report.passed:
                rows.append((model.word, "passed", ", ".join(report.passed)))
            rows += [(model.word, "not checked", f"{what} ({why})") for what, why in report.unchecked.items()]
            if report.cost and report.cost["gflops"]:
                size = f"{report.cost['parameters']:,} parameters, {report.cost['gflops']:.2f} GFLOPs"
                rows.append((model.word, "cost", size))
        return Table(("model", "result", "detail"), rows)


def check(
    checkout: Checkout,
    python: Path,
    *models: str | Path,
    onnx: bool = False,
    ncnn: bool = False,
    openvino: bool = False,
    torchscript: bool = False,
    base: str | Path | None = None,
    imgsz: int = 640,
    cost: bool = True,
    progress: Progress = ignore,
) -> CheckResult:
    """Find what is wrong with some model yamls, and what they cost."""
    if not models:
        raise Refusal("there is no model to check", "Give a yaml's path, or a name such as yolo11n.")
    check_image_size(imgsz)
    asked: dict[Format, bool] = {"onnx": onnx, "ncnn": ncnn, "openvino": openvino, "torchscript": torchscript}
    settings = Settings(tuple(format for format in asked if asked[format]), cost, imgsz)
    require_packages(checkout, settings.formats, python)
    given_base = load_model(checkout, str(base)) if base else None

    words = list(dict.fromkeys(map(str, models)))
    subjects: dict[str, Subject] = {}
    reports: dict[str, Report] = {}
    for word in words:
        try:
            subjects[word] = _subject(checkout, word, given_base)
        except Malformed as fault:
            finding = Finding("malformed", fault.fault, fault.cure.rstrip("."), line=fault.line)
            reports[word] = Report([finding], unchecked={"everything else": "the file cannot be read"})
    reports |= zip(subjects, check_models(checkout, list(subjects.values()), python, settings, progress), strict=True)

    without_base = [subject.model for subject in subjects.values() if subject.model.base and not subject.base]
    warnings = tuple(
        f"{model.name} was written from {model.base}, which is not here. Name it with --base to compare the two."
        for model in without_base
    )
    checked = tuple(CheckedModel(word, subjects.get(word), reports[word]) for word in words)
    return CheckResult(checked, settings, warnings)


def check_image_size(imgsz: int) -> None:
    if not isinstance(imgsz, int) or not SMALLEST_SIZE <= imgsz <= LARGEST_SIZE:
        raise Refusal(f"--imgsz {imgsz!r} is not a whole number from {SMALLEST_SIZE} to {LARGEST_SIZE}", "Try 640.")
    if imgsz % 32:
        raise Refusal(f"--imgsz {imgsz} is not a multiple of 32", f"Try {round(imgsz / 32) * 32}.")


def _subject(checkout: Checkout, word: str, base: Model | None) -> Subject:
    if word.lower().endswith(".pt"):
        raise Refusal(
            f"{word} is a checkpoint",
            "Training from it builds the yaml stored inside it, whatever you have edited. "
            "Check your yaml, and give that its weights with `yoloinject weights`.",
        )
    model = load_model(checkout, word)
    base = base or find_origin(checkout, model)
    suffix = Path(word).suffix if word.lower().endswith(SUFFIXES) else ".yaml"
    return Subject(model, Path(word).with_name(model.name + suffix), _in_step(base, model) if base else None)


def _in_step(base: Model, model: Model) -> Model:
    """Give the base the model's scale and class count, so that only the rows account for a difference in cost."""
    document = copy.copy(base.document)
    if "nc" in model.config:
        document.config = document.config | {"nc": model.config["nc"]}
    if model.scale == base.scale or model.scale not in document.scales:
        return Model(base.name, document, base.letter)
    return Model(f"{base.name} at scale {model.scale}", document, model.scale)
