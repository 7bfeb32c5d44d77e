"""Verify a plan. If only some classes of a user's file fail, plan again without them, and say so."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from yoloinject.catalogue.entries import Entry
from yoloinject.checkout.checkout import Checkout
from yoloinject.plan.changes import Plan
from yoloinject.plan.host_variants import hosted_class
from yoloinject.plan.verify import ClassesFailed, Proof, prove


def prove_working_part(plan: Plan, checkout: Checkout, python: Path) -> tuple[Plan, Proof]:
    try:
        return plan, prove(plan, checkout, python)
    except ClassesFailed as failed:
        trimmed = [_without(entry, failed.reasons.get(entry.key, {})) for entry in plan.entries]
        if not plan.replan or None in trimmed:
            raise
        notes = [note for reasons in failed.reasons.values() for note in _notes(reasons)]
    smaller = plan.replan([entry for entry in trimmed if entry])
    return replace(smaller, notes=[*smaller.notes, *notes]), prove(smaller, checkout, python)


def _without(entry: Entry, failed: Mapping[str, str]) -> Entry | None:
    """Return None if its main class has failed, or all of them, or if the checkout has them already."""
    manifest = entry.manifest
    classes = tuple(row for row in manifest.classes if row.name not in failed)
    is_first_lost = classes[:1] != manifest.classes[:1]
    if not failed:
        return entry
    if entry.stored or not classes or (is_first_lost and not manifest.needs_choice and not classes[0].parent):
        return None
    hostings = []
    for hosting in manifest.hosting:
        hosts = tuple(host for host in hosting.host_names if manifest.variant_name(hosting, host) not in failed)
        if hosts and hosted_class(hosting) not in failed:
            hostings.append(hosting if hosts == hosting.host_names else msgspec.structs.replace(hosting, hosts=hosts))
    manifest = msgspec.structs.replace(manifest, classes=classes, hosting=tuple(hostings))
    if is_first_lost:  # these describe the first class
        manifest = msgspec.structs.replace(manifest, title=classes[0].name, recommend=(), options={})
    return replace(entry, manifest=manifest)


def _notes(reasons: Mapping[str, str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason.partition(":")[0], []).append(name)
    return [f"Left out {', '.join(each)}. {each[0]} fails: {reasons[each[0]]}." for each in names.values()]
