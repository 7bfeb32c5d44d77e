"""A user's own loss function. Only its file goes into the checkout: the catalogue's losses import it by name."""

from yoloinject.catalogue.losses import Kind
from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.edits.edit import Edit
from yoloinject.modules.loss.options import OWN
from yoloinject.probes.messages import Config
from yoloinject.probes.messages.verify import StepTrial, Trial
from yoloinject.slots import slot_named
from yoloinject.slots._base import Slot
from yoloinject.slots.loss import with_loss


class OwnLoss(Slot):
    term: Kind
    is_row = False
    is_registered = False

    def edits(self, key: str, source: str, row: RowClass) -> list[Edit]:
        return []

    def trials(self, row: RowClass) -> list[Trial]:
        return []

    def step_trials(self, stock: Config, key: str, row: RowClass) -> list[StepTrial]:
        config = with_loss(stock, {self.term: {OWN: f"{key}.{row.name}"}})
        return [{"config": config, "term": self.term, "may_be_stock": True}]


def loss_functions(manifest: Manifest | None) -> dict[str, Kind]:
    """Return the loss functions of a user's entry, each with the term that it computes."""
    slots = {row.name: slot_named(row.slot) for row in manifest.classes} if manifest else {}
    return {name: slot.term for name, slot in slots.items() if isinstance(slot, OwnLoss)}
