"""One model under examination: what its source shows, and what the probes made of it."""

from dataclasses import dataclass
from pathlib import Path

from yoloinject.check import files, wiring
from yoloinject.check.branches import branches_to_try, unscaled_findings
from yoloinject.check.exports import export_finding
from yoloinject.check.failures import explain_failure
from yoloinject.check.findings import Finding, Report, merged
from yoloinject.check.losses import step_findings
from yoloinject.check.parents import stock_parents
from yoloinject.check.source import source_findings
from yoloinject.check.verdicts import fault_finding, memory_findings
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model
from yoloinject.modules.loss.options import KEY
from yoloinject.probes.messages.trials import (
    BuildFailure,
    ExportOutcome,
    Format,
    FoundFault,
    ModelCost,
    SeenRow,
    TrialResults,
    TriedModel,
    TryJob,
)

TOO_LARGE_TO_RUN = 2e9  # bytes of attention for one image
DEEP_STRIDES = (64, 128)  # of P6 and P7
# A finding of one of these kinds is reason enough for a later row to fail.
STOPS_BUILD = {"name", "source", "parser", "arguments", "index", "inputs", "stride", "head"}
STRAY_WEIGHTS = {"hidden layers", "made in forward"}


@dataclass(frozen=True)
class Subject:
    model: Model
    named: Path | None = None  # what ultralytics will be given, if it is to load the model by name
    base: Model | None = None


@dataclass(frozen=True)
class Settings:
    formats: tuple[Format, ...] = ()
    cost: bool = False
    size: int = 640
    batch: int = 16


def unreadable_report(subject: Subject, refusal: Refusal) -> Report:
    """Say what can be said of a model in a checkout whose source cannot be read."""
    findings = [Finding("checkout", refusal.cause, refusal.cure.rstrip("."))]
    findings += wiring.index_findings(subject.model.document)
    return Report(merged(findings), unchecked={"all but the row numbers": "the checkout's source cannot be read"})


class Case:
    """Collects the findings on one model, as the probes' answers come in."""

    def __init__(self, checkout: Checkout, subject: Subject, python: Path, settings: Settings, saved: Path) -> None:
        self.subject, self.settings, self.saved = subject, settings, saved
        self.graph = Graph(checkout, subject.model, python)
        self.findings: list[Finding] = []
        self.passed: list[str] = []
        self.unchecked: dict[str, str] = {}
        self.results: TrialResults | None = None  # once the model has been built and tried
        self.runs_at_full_size = False
        self.cost: ModelCost | None = None
        self.base_cost: ModelCost | None = None

    @property
    def job(self) -> TryJob:
        return {
            "config": self.subject.model.config,
            "path": str(self.subject.named) if self.subject.named else None,
            "parents": stock_parents(self.graph),
            "branches": [branches_to_try(self.graph, row) for row in self.graph.rows],
            "checkpoint": str(self.saved),
            "size": self.settings.size,
        }

    def report(self) -> Report:
        gpus = self.results["gpus"] if self.results else 0
        return Report(merged(self.findings), self.passed, self.unchecked, self.cost, self.base_cost, gpus)

    def judge_source_alone(self, reason: Finding) -> None:
        self.findings += self._source_findings(self.graph.known_strides, {})
        self.findings.append(reason)
        self.unchecked["building, running and the cost"] = "the checkout did not run"

    def judge(self, tried: TriedModel) -> None:
        seen, self.results = tried["rows"], tried["results"]
        strides = [row["stride"] or known for row, known in zip(seen, self.graph.known_strides, strict=True)]
        calls = {index: row["call"] for index, row in enumerate(seen) if row["call"] is not None}
        for finding in self._source_findings(strides, calls):
            # Building has the last word on a name: a checkout may bind it in a way that cannot be read.
            was_built = self.results is not None or finding.row in calls
            if not (finding.kind == "name" and was_built):
                self.findings.append(finding)
        if self.subject.named and tried["loaded"] and not self._has("file"):
            self.findings += files.loader_findings(self.subject.model, self.subject.named, tried["loaded"])
        self.findings += unscaled_findings(self.graph, seen)
        if tried["failure"]:
            self._judge_failure(tried["failure"], seen)
        if self.results:
            self._judge_trials(self.results, strides)
            if KEY in self.subject.model.config and not self._has("loss"):
                found = list(step_findings(self.graph))
                self.findings += found
                if not found:
                    self.passed.append("chosen loss")

    def judge_reload(self, fault: FoundFault | None) -> None:
        if not fault:
            self.passed.append("reload")
            return
        # The error names the class that could not be found, but not its row.
        classes = self.results["classes"] if self.results else []
        holders = (row for row, names in enumerate(classes) if any(f"'{name}'" in fault["detail"] for name in names))
        self.findings.append(fault_finding(self.graph, {**fault, "row": next(holders, fault["row"])}))

    def judge_export(self, format: Format, outcome: ExportOutcome) -> None:
        if outcome["verdict"] == "same":
            self.passed.append(format)
        elif outcome["verdict"] == "untestable":
            self.unchecked[format] = outcome["detail"]
        else:
            self.findings.append(export_finding(self.graph, format, outcome))

    def _has(self, kind: str) -> bool:
        return any(finding.kind == kind for finding in self.findings)

    def _source_findings(self, strides: wiring.Strides, calls: dict[int, list[object]]) -> list[Finding]:
        if self.graph.has_own_numbering:
            self.unchecked["row numbers and strides"] = "this fork has its own numbers for the rows after a backbone"
        return list(source_findings(self.graph, self.subject.named, self.subject.base, strides, calls))

    def _judge_failure(self, failure: BuildFailure, seen: list[SeenRow]) -> None:
        stopping = [each for each in self.findings if each.kind in STOPS_BUILD and not each.warning]
        failing_row = len(seen) if failure["row"] is None else failure["row"]
        explained = any(each.row is not None and each.row <= failing_row for each in stopping)
        wrong_scale = any(each.kind == "scales" and not each.warning for each in self.findings)
        if not (explained or wrong_scale or self._has("loss")):
            self.findings.append(explain_failure(self.graph, failure, seen))
        self.unchecked["running and the cost"] = f"building raises {failure['error']}"

    def _judge_trials(self, results: TrialResults, strides: wiring.Strides) -> None:
        settings = self.settings
        self.passed += results["passed"]
        self.unchecked |= results["untested"]
        with_strays = {fault["row"] for fault in results["faults"] if fault["kind"] in STRAY_WEIGHTS}
        for fault in results["faults"]:
            is_unread = fault["kind"] == "no gradient" and self._has("unread")
            stays_float32 = fault["trial"] == "half precision" and fault["row"] in with_strays
            if not (is_unread or stays_float32):  # those only follow from another finding
                self.findings.append(fault_finding(self.graph, fault))
        self.findings += memory_findings(self.graph, results["quadratic_bytes"], strides, settings.size, settings.batch)
        if obstacle := self._obstacle_at_full_size(results, strides):
            for skipped in ("cost", *settings.formats) if settings.cost else settings.formats:
                self.unchecked[skipped] = obstacle
        self.runs_at_full_size = not obstacle

    def _obstacle_at_full_size(self, results: TrialResults, strides: wiring.Strides) -> str | None:
        size, head = self.settings.size, self.graph.rows[-1]
        if max(results["quadratic_bytes"], default=0) >= TOO_LARGE_TO_RUN:
            return f"it would take too much memory at imgsz={size}"
        deepest = max((stride or 0 for index, stride in enumerate(strides) if index in head.inputs), default=0)
        if deepest in DEEP_STRIDES and size % deepest:
            return f"this model needs an --imgsz that is a multiple of {deepest:g}, and {size} is not"
        return None
