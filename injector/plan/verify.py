"""Verify a plan before it is written: import the checkout as it is and as it would be, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from yoloinject.catalogue.entries import find_entry
from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import STEM, Record
from yoloinject.errors import Refusal, VerificationFailed
from yoloinject.interpreter import can_import, install_command
from yoloinject.model.lookup import stock_model
from yoloinject.plan.benches import bench_for
from yoloinject.plan.changes import Plan
from yoloinject.plan.steps import step_failure
from yoloinject.probe_process import Failed
from yoloinject.probe_runner import TIMEOUT, started
from yoloinject.probes.messages import Config
from yoloinject.probes.messages.verify import (
    VERIFY,
    Bench,
    Observed,
    Rows,
    StepTrial,
    Trial,
    Tried,
    VerifyAnswer,
    VerifyRequest,
    YamlRow,
)
from yoloinject.slots import slot_named


@dataclass(frozen=True)
class Proof:
    classes: int  # how many were built and run
    unchanged: str | None  # the stock model that came out as before
    gap: str = ""  # why it could not be verified, or only in part
    stepped: bool = False  # training steps were taken with other losses

    def __str__(self) -> str:
        facts = [f"{self.unchanged} is unchanged"] if self.unchanged else []
        if self.classes:
            facts.append(
                "1 new class builds and runs" if self.classes == 1 else f"{self.classes} new classes build and run"
            )
        if self.stepped:
            facts.append("in a training step a chosen loss changes only its own term")
        return self.gap or ", and ".join(facts) or "the checkout imports"


@dataclass(frozen=True)
class Case:
    key: str
    row: RowClass
    trial: Trial
    bench: Bench

    @property
    def control(self) -> Rows:
        """Return the stock row that must give the same."""
        values = self.bench["values"].get(self.row.name)
        for_parent = {self.row.parent: values} if values and self.row.parent else {}  # RepNCSPELAN4 needs c3 and c4
        return Rows(rows=[self.trial["stock"]], bench=self.bench | {"on_image": False, "values": for_parent})


class ClassesFailed(VerificationFailed):
    """Only classes of users' files have failed, so the plan may work without them."""

    def __init__(self, failures: list[str], reasons: Mapping[str, Mapping[str, str]]) -> None:
        super().__init__(failures)
        self.reasons = reasons  # by key, and by the class's name without a prefix


def prove(plan: Plan, checkout: Checkout, python: Path) -> Proof:
    model = stock_model(checkout)
    config = model.config if model else None
    classes = [(record.key, row) for record in plan.records for row in record.classes]
    lacking = _lacking_packages(plan, python)
    steps = _step_trials(plan, config) if config else []
    cases = [case for record in plan.records if record.key not in lacking for case in _cases(record)]
    stock_rows = {repr(case.control): case.control for case in cases}
    stock_step = [config] if config and steps else []
    names = [case.row.name for case in cases if not case.row.stock]
    ours = VerifyRequest(
        stock=config,
        names=names,
        rows=[
            Rows(rows=[case.trial["row"], *_following(case.trial, plan, checkout)], bench=case.bench) for case in cases
        ],
        steps=stock_step + [each["config"] for each in steps],
    )
    theirs = VerifyRequest(stock=config, names=names, rows=list(stock_rows.values()), steps=stock_step)
    planned = checkout.with_changes(plan.changes).planned_text

    with (
        started(VERIFY, ours, checkout.package, python, planned=planned) as as_planned,
        started(VERIFY, theirs, checkout.package, python) as as_it_is,
    ):
        after, before = as_planned.wait(TIMEOUT), as_it_is.wait(TIMEOUT)
    comparable = bool(plan.changes) and not isinstance(before, Failed)
    if isinstance(before, Failed) and not isinstance(after, Failed):  # the plan repairs the checkout
        with started(VERIFY, theirs, checkout.package, python, planned=planned) as repaired:
            before = repaired.wait(TIMEOUT)

    # An injected file that was never verified may be what broke the checkout in the first place.
    if isinstance(after, Failed) and (not isinstance(before, Failed) or STEM in after.error):
        raise VerificationFailed([f"the checkout would not import: {after.error}"])
    if isinstance(before, Failed):
        gap = f"{python} could not import the checkout as it was: {before.error}"
        _require_proof(plan, dict.fromkeys(plan.keys, gap))
        return Proof(0, None, gap)
    assert not isinstance(after, Failed)

    gap = _judge(plan, cases, after, before, dict(zip(stock_rows, before["rows"], strict=True)))
    if not all(slot_named(row.slot).is_row for _, row in classes):
        gap = _judge_steps(steps, after, before) or gap
    _require_proof(plan, lacking)
    gap = next(iter(lacking.values()), gap)
    built = len({case.row.name for case in cases})
    return Proof(built, model.name if model and comparable else None, gap, stepped=bool(steps))


def _step_trials(plan: Plan, stock: Config) -> list[StepTrial]:
    """A user's loss function is only in its manifest, since nothing registers it."""
    rows = [(each.key, row) for each in plan.records for row in (each.manifest or each).classes]
    return [trial for key, row in rows for trial in slot_named(row.slot).step_trials(stock, key, row)]


def _cases(record: Record) -> list[Case]:
    trials = [(row, trial) for row in record.classes for trial in slot_named(row.slot).trials(row)]
    return [Case(record.key, row, trial, bench_for(record, row)) for row, trial in trials]


def _following(trial: Trial, plan: Plan, checkout: Checkout) -> list[YamlRow]:
    """Return the rows after a trial's own. They may name a class that was added with a prefix."""
    records = [*checkout.records.values(), *plan.records] if "then" in trial else []
    names = {row.name.removeprefix(record.prefix): row.name for record in records for row in record.classes}
    return [[*row[:2], names.get(row[2], row[2]), row[3]] for row in trial.get("then", [])]


def _lacking_packages(plan: Plan, python: Path) -> dict[str, str]:
    """Say which entries cannot be built yet. Only their constructors import the package, so they break nothing."""
    lacking = {}
    for record in plan.records:
        packages = (record.manifest or find_entry(record.key).manifest).packages
        if missing := [package for package in packages if not can_import(python, package)]:
            install = install_command(python, *missing)
            lacking[record.key] = f"{' and '.join(missing)} must be installed before a model can use it: {install}"
    return lacking


def _judge_steps(trials: list[StepTrial], after: VerifyAnswer, before: VerifyAnswer) -> str:
    if not trials:
        return "the checkout has no stock model with which to take a training step"
    [control], [stock, *results] = before["steps"], after["steps"]
    if control["error"]:
        return f"a training step of the stock model failed before the edit: {control['error']}"
    if stock != control:
        raise VerificationFailed([f"the stock model's loss changed: {stock['error'] or stock['terms']}"])
    if failure := step_failure(trials, results, control):
        raise VerificationFailed([failure])
    return ""


def _judge(plan: Plan, cases: list[Case], after: VerifyAnswer, before: VerifyAnswer, controls: dict[str, Tried]) -> str:
    """Refuse a plan that failed, and return what could not be verified."""
    failures, gaps = dict[str, str](), dict[str, str]()  # the first for each key
    failed: dict[str, dict[str, str]] = {}
    if before["stock"] and after["stock"] != before["stock"]:
        failures[""] = f"the stock model changed: {after['stock_error'] or 'its layers differ'}"
    for case, tried in zip(cases, after["rows"], strict=True):
        control = controls[repr(case.control)]
        homes = (answer["homes"].get(case.row.name) for answer in (before, after))
        if other := next((home for home in homes if home is not None and not home.endswith(STEM + case.key)), None):
            cause = f"{case.row.name}: the checkout has another class of this name, from {other}"
            failures.setdefault(case.key, f"{cause}. To keep both, add ours with --prefix My")
        elif control["error"]:  # so the trial says nothing about our class
            gap = f"{case.row.name}: the stock {case.trial['stock'][2]} fails too, with {control['error']}"
            gaps.setdefault(case.key, gap)
        elif problem := tried["error"] or _difference(case, tried["observed"], control["observed"]):
            failed.setdefault(case.key, {}).setdefault(case.row.name, problem)
    # One line for each key: its blocks fail for one cause.
    lines = [*failures.values(), *(": ".join(next(iter(each.items()))) for each in failed.values())]
    prefixes = {record.key: record.prefix for record in plan.records if record.manifest and record.manifest.own_file}
    if failed and not failures and failed.keys() <= prefixes.keys():
        reasons = {key: {name.removeprefix(prefixes[key]): why for name, why in failed[key].items()} for key in failed}
        raise ClassesFailed(lines, reasons)
    if lines:
        raise VerificationFailed(lines)
    _require_proof(plan, gaps)
    if after["stock_error"]:
        return f"the stock model did not build before the edit: {after['stock_error']}"
    return next(iter(gaps.values()), "")


def _difference(case: Case, ours: list[Observed], theirs: list[Observed]) -> str | None:
    for found, expected in zip(ours, theirs, strict=True):
        if found["output_shape"] != expected["output_shape"]:
            return f"its output is {found['output_shape']}, and should be {expected['output_shape']}"
        if idle := set(found["idle"]) - set(expected["idle"]):
            return f"its `{min(idle)}` never runs in this checkout"
        if case.trial["as_twin"]:
            scale, twin = found["scale"], case.trial["stock"][2]
            if found["arguments"] != expected["arguments"]:
                return f"at scale {scale}, arguments {found['arguments']}, where {twin} has {expected['arguments']}"
            if found["head_size"] != expected["head_size"]:
                return f"at scale {scale}, head size {found['head_size']}, where {twin} has {expected['head_size']}"
    return None


def _require_proof(plan: Plan, gaps: dict[str, str]) -> None:
    """The catalogue's code is known to import. A user's own might break the checkout, so it must be verified first."""
    for record in plan.records:
        if record.manifest and record.key in gaps:
            raise Refusal(
                f"{record.source} could not be verified, so nothing was written: {gaps[record.key]}",
                "Name a Python that can run the checkout with --python, or skip the verification with --no-verify.",
            )
