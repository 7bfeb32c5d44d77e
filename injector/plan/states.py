"""Say of each injected module whether anything needs doing. It does whenever `sync` would change something."""

from dataclasses import dataclass
from typing import Literal

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.plan.adding import injected_entry, plan_add
from yoloinject.plan.wiring import wire


@dataclass(frozen=True)
class ModuleState:
    key: str
    state: Literal["wired", "unwired", "edited", "outdated"]
    detail: str

    @property
    def needs_action(self) -> bool:
        return self.state in ("unwired", "outdated")  # an injected file is the user's to edit


def module_state(checkout: Checkout, key: str) -> ModuleState:
    record = checkout.records.get(key)
    try:
        plan = plan_add(checkout, [injected_entry(checkout, key)])
        if not record:
            return ModuleState(key, "unwired", f"{checkout.injected_path(key).name} has been deleted")
        if unwired := plan.changes if record.edited else wire(checkout, [record]):
            return ModuleState(key, "unwired", f"missing from {', '.join(change.path.name for change in unwired)}")
    except Refusal as refusal:
        return ModuleState(key, "unwired", str(refusal))
    if record.edited:
        return ModuleState(key, "edited", f"wired; {record.path.name} has your edits, which sync keeps")
    if plan.changes:
        gained = [row.name for row in plan.records[0].classes if row not in record.classes]
        return ModuleState(
            key, "outdated", f"can gain {', '.join(gained)}" if gained else "a newer source is available"
        )
    return ModuleState(key, "wired", ", ".join(row.name for row in record.classes))
