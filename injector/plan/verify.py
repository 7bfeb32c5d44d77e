"""Prove a plan before it is written: import the checkout as it is and as it would be, side by side."""

from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.records import STEM
from yoloinject.errors import Refusal, VerificationFailed
from yoloinject.model.lookup import stock_model
from yoloinject.plan.changes import Plan
from yoloinject.probe_process import Failed
from yoloinject.probe_runner import TIMEOUT, started
from yoloinject.probes.messages.verify import VERIFY, NewClass, Outcome, VerifyAnswer, VerifyRequest
from yoloinject.slots import all_slots, slot_named


@dataclass(frozen=True)
class Proof:
    classes: int  # how many were built and run
    unchanged: str | None  # the stock model that came out as before
    gap: str = ""  # why the proof could not be made, or only in part

    def __str__(self) -> str:
        built = "1 new class builds and runs" if self.classes == 1 else f"{self.classes} new classes build and run"
        return self.gap or (f"{self.unchanged} is unchanged, and {built}" if self.unchanged else built)


def prove(plan: Plan, checkout: Checkout, python: Path) -> Proof:
    stock = stock_model(checkout)
    config = stock.config if stock else None
    classes = [
        NewClass(key=record.key, name=row.name, trials=slot_named(row.slot).trials(row))
        for record in plan.records
        for row in record.classes
    ]
    planned = {str(change.path): decode_source(change.after) for change in plan.changes if change.after}
    with ExitStack() as stack:
        request = VerifyRequest(stock=config, classes=classes)
        probes = [stack.enter_context(started(VERIFY, request, checkout.package, python, planned=planned))]
        if plan.changes:
            request = VerifyRequest(stock=config, classes=[])
            probes.append(stack.enter_context(started(VERIFY, request, checkout.package, python)))
        answers = [probe.wait(TIMEOUT) for probe in probes]
    after, before = answers[0], answers[-1]

    if isinstance(after, Failed):
        # An injected file that was never proved may be what broke the checkout in the first place.
        if not isinstance(before, Failed) or STEM in after.error:
            raise VerificationFailed([f"the checkout would not import: {after.error}"])
        gap = f"{python} could not import the checkout as it was: {before.error}"
        _require_proof(plan, {record.key: gap for record in plan.records})
        return Proof(0, None, gap)

    failures = [_explained(failure, plan) for failure in after["failures"]]
    compared = not isinstance(before, Failed) and before is not after and before["stock"]
    if compared and after["stock"] != compared:
        failures.insert(0, f"the stock model changed: {after['stock_error'] or 'its layers differ'}")
    if failures:
        raise VerificationFailed(failures)
    _require_proof(plan, {each["key"]: each["problem"] for each in after["unproven"]})
    return Proof(len(classes), stock.name if stock and compared else None, _gap(after))


def _require_proof(plan: Plan, gaps: dict[str, str]) -> None:
    """The catalogue's code is known to import. A user's own might break the checkout, so it waits for a proof."""
    for record in plan.records:
        if record.manifest and record.key in gaps:
            raise Refusal(
                f"{record.source} could not be verified, so nothing was written: {gaps[record.key]}",
                "Name a Python that can run the checkout with --python, or skip the proof with --no-verify.",
            )


def _gap(answer: VerifyAnswer) -> str:
    if answer["stock_error"]:
        return f"the stock model did not build before the edit: {answer['stock_error']}"
    return next((f"{each['name']}: {each['problem']}" for each in answer["unproven"]), "")


def _explained(failure: Outcome, plan: Plan) -> str:
    text = f"{failure['name']}: {failure['problem']}"
    [row] = (row for record in plan.records for row in record.classes if row.name == failure["name"])
    if failure["size_factor"] != 1 and slot_named(row.slot).size_factor == 1:
        for slot in all_slots():
            if slot.size_factor == failure["size_factor"]:
                return f"{text}. Add it with --slot {slot.name}"
    return text
