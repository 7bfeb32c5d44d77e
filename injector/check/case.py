"""One model under examination: what its source shows, and what the child processes made of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoloinject.check import files, wiring
from yoloinject.check.failures import explain_failure
from yoloinject.check.findings import Finding, Report
from yoloinject.check.registration import stock_parents
from yoloinject.check.source import has_own_numbering, source_findings
from yoloinject.check.verdicts import fault_finding, memory_findings
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model

TOO_LARGE_TO_MEASURE = 2e9  # bytes of attention for one image
# A finding of one of these kinds is reason enough for a later row to fail.
STOPS_BUILD = {"name", "parser", "arguments", "index", "inputs", "stride", "head"}


@dataclass(frozen=True)
class Subject:
    model: Model
    named: Path | None = None  # what ultralytics will be given, if it is to load the model by name
    base: Model | None = None


@dataclass(frozen=True)
class Settings:
    onnx: bool = False
    cost: bool = False
    size: int = 640
    batch: int = 16


class Case:
    def __init__(self, checkout: Checkout, subject: Subject, python: Path, settings: Settings, saved: Path) -> None:
        self.subject, self.settings, self.saved = subject, settings, saved
        self.report = Report()
        self.answer: dict[str, Any] = {}
        self.graph: Graph | None = None
        try:
            checkout.parser  # noqa: B018 - reading it is what refuses
            self.graph = Graph(checkout, subject.model, python)
        except Refusal as refusal:
            self.report.findings.append(Finding("checkout", refusal.cause, refusal.cure.rstrip(".")))

    @property
    def built(self) -> bool:
        return bool(self.graph) and "passed" in self.answer

    @property
    def measurable(self) -> bool:
        return max(self.answer["quadratic_bytes"], default=0) < TOO_LARGE_TO_MEASURE

    @property
    def job(self) -> dict[str, Any]:
        graph, named = self.graph, self.subject.named
        return {
            "config": self.subject.model.config,
            "path": named and str(named),
            "parents": stock_parents(graph) if graph else {},
            "checkpoint": str(self.saved),
            "onnx": self.settings.onnx,
            "size": self.settings.size,
        }

    def judge(self, answer: dict[str, Any]) -> None:
        self.answer, report = answer, self.report
        if not self.graph:
            report.findings += wiring.reference_findings(self.subject.model.document)
            report.unchecked["all but the row numbers"] = "the checkout's source cannot be read"
            return
        observed = {int(index): seen for index, seen in answer.get("rows", {}).items()}
        strides = [observed.get(at, {}).get("stride") or known for at, known in enumerate(self.graph.known_strides)]
        calls = {index: seen["call"] for index, seen in observed.items() if "call" in seen}
        found = list(source_findings(self.graph, self.subject.named, self.subject.base, strides, calls))
        if has_own_numbering(self.graph):
            report.unchecked["row numbers and strides"] = "this fork numbers the rows behind a backbone its own way"
        # Building has the last word on a name: a checkout may bind it in a way that cannot be read.
        report.findings += [each for each in found if each.kind != "name" or not (self.built or each.row in calls)]
        if self.subject.named and answer.get("loaded") and not any(each.kind == "file" for each in found):
            report.findings += files.loader_findings(self.subject.model, self.subject.named, answer["loaded"])
        if "finding" in answer:
            report.findings.append(answer["finding"])
            report.unchecked["building, the trials and the cost"] = "the checkout did not run"
        elif failure := answer["failure"]:
            reasons = (each for each in report.errors if each.kind in STOPS_BUILD and each.row is not None)
            if not any(failure["row"] is None or (each.row or 0) <= failure["row"] for each in reasons):
                report.findings.append(explain_failure(self.graph, failure, observed))
            report.unchecked["the trials and the cost"] = f"building raises {failure['error']}"
        else:
            self._judge_trials(self.graph, strides)

    def judge_reload(self, fault: dict[str, Any] | None) -> None:
        if not fault:
            self.report.passed.append("reload")
        elif self.graph:
            holders = (
                row
                for row, classes in enumerate(self.answer["classes"])
                for name in classes
                if f"'{name}'" in fault["detail"]
            )
            row = next(holders, fault["row"])
            self.report.findings.append(fault_finding(self.graph, {**fault, "kind": "reload", "row": row}))

    def _judge_trials(self, graph: Graph, strides: wiring.Strides) -> None:
        answer, report, settings = self.answer, self.report, self.settings
        report.passed += answer["passed"]
        report.unchecked |= answer["untested"]
        unread = any(each.kind == "unread" for each in report.findings)  # so its parameters have no gradient
        faults = (each for each in answer["faults"] if not (unread and each["kind"] == "no gradient"))
        report.findings += [fault_finding(graph, fault) for fault in faults]
        report.findings += memory_findings(graph, answer["quadratic_bytes"], strides, settings.size, settings.batch)
        if "deep copy" not in answer["passed"]:
            report.unchecked["the other trials"] = "each needs a copy of the model"
        elif any(fault["trial"] == "save" for fault in answer["faults"]):
            report.unchecked["reload"] = "the model could not be saved"
        if settings.cost and not self.measurable:
            report.unchecked["cost"] = f"it would take too much memory at imgsz={settings.size}"
