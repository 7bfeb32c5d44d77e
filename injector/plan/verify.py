"""Prove a plan before it is written: import the checkout as it is and as it would be, side by side."""

from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from yoloinject.catalogue.entries import find_entry
from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import STEM
from yoloinject.errors import Refusal, VerificationFailed
from yoloinject.interpreter import can_import, install_command
from yoloinject.model.lookup import stock_model
from yoloinject.plan.changes import Plan
from yoloinject.plan.steps import step_failure
from yoloinject.probe_process import Failed
from yoloinject.probe_runner import TIMEOUT, started
from yoloinject.probes.messages import Config
from yoloinject.probes.messages.verify import (
    VERIFY,
    Observed,
    StepTrial,
    Trial,
    Tried,
    VerifyAnswer,
    VerifyRequest,
    YamlRow,
)
from yoloinject.slots import all_slots, slot_named


@dataclass(frozen=True)
class Proof:
    classes: int  # how many were built and run
    unchanged: str | None  # the stock model that came out as before
    gap: str = ""  # why the proof could not be made, or only in part
    stepped: bool = False  # training steps were taken with other losses

    def __str__(self) -> str:
        facts = [f"{self.unchanged} is unchanged"] if self.unchanged else []
        if self.classes:
            facts.append(
                "1 new class builds and runs" if self.classes == 1 else f"{self.classes} new classes build and run"
            )
        if self.stepped:
            facts.append("in a training step a chosen loss changes its own term alone")
        return self.gap or ", and ".join(facts)


@dataclass(frozen=True)
class Case:
    key: str
    row: RowClass
    trial: Trial


def prove(plan: Plan, checkout: Checkout, python: Path) -> Proof:
    model = stock_model(checkout)
    config = model.config if model else None
    classes = [(record.key, row) for record in plan.records for row in record.classes]
    lacking = _lacking_packages(plan, python)
    triable = [(key, row) for key, row in classes if key not in lacking]
    cases = [Case(key, row, trial) for key, row in triable for trial in slot_named(row.slot).trials(row)]
    stock_rows = {repr(case.trial["stock"]): case.trial["stock"] for case in cases}
    steps = _step_trials(plan, config) if config else []
    stock_step = [config] if config and steps else []
    names = [case.row.name for case in cases if not case.row.stock]
    ours = VerifyRequest(
        stock=config,
        names=names,
        rows=[[case.trial["row"], *_following(case.trial, plan, checkout)] for case in cases],
        steps=stock_step + [each["config"] for each in steps],
    )
    theirs = VerifyRequest(stock=config, names=names, rows=[[row] for row in stock_rows.values()], steps=stock_step)
    planned = {str(change.path): decode_source(change.after) for change in plan.changes if change.after}

    with (
        started(VERIFY, ours, checkout.package, python, planned=planned) as as_planned,
        started(VERIFY, theirs, checkout.package, python) as as_it_is,
    ):
        after, before = as_planned.wait(TIMEOUT), as_it_is.wait(TIMEOUT)
    comparable = bool(plan.changes) and not isinstance(before, Failed)
    if isinstance(before, Failed) and not isinstance(after, Failed):  # the plan repairs the checkout
        with started(VERIFY, theirs, checkout.package, python, planned=planned) as repaired:
            before = repaired.wait(TIMEOUT)

    # An injected file that was never proved may be what broke the checkout in the first place.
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
    """Refuse a plan that failed, and return what could not be proved."""
    failures, gaps = dict[str, str](), dict[str, str]()  # the first for each key: host variants fail for one cause
    if before["stock"] and after["stock"] != before["stock"]:
        failures[""] = f"the stock model changed: {after['stock_error'] or 'its layers differ'}"
    for case, tried in zip(cases, after["rows"], strict=True):
        control = controls[repr(case.trial["stock"])]
        homes = (answer["homes"].get(case.row.name) for answer in (before, after))
        if other := next((home for home in homes if home is not None and not home.endswith(STEM + case.key)), None):
            cause = f"{case.row.name}: the checkout has another class of this name, from {other}"
            failures.setdefault(case.key, f"{cause}. To keep both, add ours with --prefix My")
        elif control["error"]:  # so the trial proves nothing about our class
            gap = f"{case.row.name}: the stock {case.trial['stock'][2]} fails too, with {control['error']}"
            gaps.setdefault(case.key, gap)
        elif problem := tried["error"] or _difference(case, tried["observed"], control["observed"]):
            failures.setdefault(case.key, f"{case.row.name}: {problem}")
    if failures:
        raise VerificationFailed(list(failures.values()))
    _require_proof(plan, gaps)
    if after["stock_error"]:
        return f"the stock model did not build before the edit: {after['stock_error']}"
    return next(iter(gaps.values()), "")


def _difference(case: Case, ours: list[Observed], theirs: list[Observed]) -> str | None:
    for found, expected in zip(ours, theirs, strict=True):
        if found["output_shape"] != expected["output_shape"]:
            cure = _other_slot(case.row, found["output_shape"][-1] / expected["output_shape"][-1])
            return f"its output is {found['output_shape']}, and should be {expected['output_shape']}{cure}"
        if idle := set(found["idle"]) - set(expected["idle"]):
            return f"its `{min(idle)}` never runs in this checkout"
        if case.trial["as_twin"]:
            scale, twin = found["scale"], case.trial["stock"][2]
            if found["arguments"] != expected["arguments"]:
                return f"at scale {scale}, arguments {found['arguments']}, where {twin} has {expected['arguments']}"
            if found["head_size"] != expected["head_size"]:
                return f"at scale {scale}, head size {found['head_size']}, where {twin} has {expected['head_size']}"
    return None


def _other_slot(row: RowClass, size_factor: float) -> str:
    """Advise the slot of a class that was expected to keep its map's size, and changes it."""
    fitting = [slot.name for slot in all_slots() if slot.size_factor == size_factor != 1]
    return f". Add it with --slot {fitting[0]}" if fitting and slot_named(row.slot).size_factor == 1 else ""


def _require_proof(plan: Plan, gaps: dict[str, str]) -> None:
    """The catalogue's code is known to import. A user's own might break the checkout, so it waits for a proof."""
    for record in plan.records:
        if record.manifest and record.key in gaps:
            raise Refusal(
                f"{record.source} could not be verified, so nothing was written: {gaps[record.key]}",
                "Name a Python that can run the checkout with --python, or skip the proof with --no-verify.",
            )
