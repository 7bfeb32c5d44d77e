"""The one definition of "wired", and what `status` says of each module."""

from dataclasses import dataclass
from typing import Literal

from yoloinject.catalogue.entries import needed_keys
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.errors import Refusal
from yoloinject.plan.adding import dangling_classes, plan_sync, still_defined
from yoloinject.plan.wiring import edits_for, ensure, is_wired_as_another_kind
from yoloinject.slots import makes_rows


@dataclass(frozen=True)
class ModuleState:
    key: str
    state: Literal["wired", "unwired", "edited", "outdated"]
    detail: str

    @property
    def needs_action(self) -> bool:
        return self.state in ("unwired", "outdated")  # an injected file is the user's to edit


def missing_wiring(checkout: Checkout, key: str) -> str | None:
    """Say why a yaml cannot rely on this module's classes; or nothing, if it is wired."""
    record, path = checkout.records.get(key), checkout.injected_path(key)
    if not record:
        return f"{path.name} has been deleted"
    if record.path != path:
        return f"{path.name} is in the folder that another release used"
    try:
        if lacking := [each for each in needed_keys(checkout.manifest(key)) if each not in checkout.records]:
            return f"it needs the catalogue's {lacking[0]}, which is not injected"
        if dangling := dangling_classes(checkout, record):
            return f"{path.name} no longer has {dangling[0]}, which is still imported"
        if missing := _missing(checkout, key, "unwired"):
            return f"missing from {', '.join(change.path.name for change in missing)}"
    except Refusal as refusal:
        return refusal.cause
    if is_wired_as_another_kind(checkout, record):
        return "parse_model treats it as another kind of block"
    return None


def module_state(checkout: Checkout, key: str) -> ModuleState:
    try:
        *_needed, current = plan_sync(checkout, [key]).records
    except Refusal as refusal:
        return ModuleState(key, "unwired", str(refusal))
    if reason := missing_wiring(checkout, key):
        return ModuleState(key, "unwired", reason)
    record = checkout.records[key]
    if missing := _missing(checkout, key, "outdated"):
        return ModuleState(key, "outdated", f"needs an edit in {', '.join(change.path.name for change in missing)}")
    if record.edited:
        return ModuleState(key, "edited", f"{record.path.name} has your edits, which sync keeps")
    if gained := [row.name for row in current.classes if row not in record.classes]:
        return ModuleState(key, "outdated", f"can also have {', '.join(gained)}")
    if current.text != record.text:
        return ModuleState(key, "outdated", "a newer version is available")
    manifest = checkout.manifest(key)
    return ModuleState(
        key, "wired", ", ".join(row.name for row in record.classes) if makes_rows(manifest) else manifest.summary
    )


def _missing(checkout: Checkout, key: str, meaning: str) -> list[Change]:
    edits = edits_for(still_defined(checkout, checkout.records[key]))
    return ensure(checkout, [edit for edit in edits if edit.missing_means == meaning])
