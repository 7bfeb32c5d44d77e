"""What `check` has to say about a model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.probes.messages.trials import ModelCost

NOT_KNOWN = "The cause is not known"  # stands in place of a cure


@dataclass(frozen=True)
class Finding:
    kind: str
    cause: str
    cure: str
    row: int | None = None
    module: str = ""
    line: int | None = None
    warning: bool = False  # worth knowing, but the model is the one that its yaml describes
    also: tuple[int, ...] = ()  # further rows with the same fault

    def __str__(self) -> str:
        also = f", also {', '.join(map(str, self.also))}" if self.also else ""
        place = "" if self.row is None else f"row {self.row} ({self.module}){also}: "
        return f"{place}{self.cause}. {self.cure}{'' if self.cure.endswith('?') else '.'}"


def at(row: Row | None, kind: str, cause: str, cure: str, *, warning: bool = False) -> Finding:
    if not row:
        return Finding(kind, cause, cure, warning=warning)
    return Finding(kind, cause, cure, row.index, row.module, row.line, warning)


def row_of(graph: Graph, index: int | None) -> Row | None:
    """Return the row that a probe blames, if it blames one that the yaml has."""
    return graph.rows[index] if index is not None and index < len(graph.rows) else None


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Put findings in the order of the file, and say once what holds for several rows of one module."""
    first: dict[tuple[str, str, str], Finding] = {}
    for finding in sorted(dict.fromkeys(findings), key=lambda each: each.line or 0):
        key = finding.module, finding.cause, finding.cure
        known = first.setdefault(key, finding)
        if known is not finding and finding.row is not None:
            first[key] = replace(known, also=(*known.also, finding.row))
    return list(first.values())


@dataclass(frozen=True)
class Report:
    """All that was found on one model. `check --json` prints these fields."""

    findings: list[Finding] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)  # the trials that found nothing
    unchecked: dict[str, str] = field(default_factory=dict)  # what was not tried, and why
    cost: ModelCost | None = None
    base_cost: ModelCost | None = None
    gpus: int = 0  # how many torch saw, if the model was built

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.warning]

    @property
    def ok(self) -> bool:
        return not self.errors
