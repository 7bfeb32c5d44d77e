"""The losses. They are no row: a yaml chooses them by a key, and a hook in the criterion puts them to use."""

import copy
from collections.abc import Mapping

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.edit import Edit
from yoloinject.edits.loss_hook import HookLoss
from yoloinject.edits.noting import NoteSource
from yoloinject.modules.loss.options import GUARD, KEY
from yoloinject.probes.messages import Config
from yoloinject.probes.messages.verify import StepTrial, Trial
from yoloinject.slots._base import Slot

# Losses whose values are far from the stock ones on any boxes and any scores.
TRIED = {"box": "nwd", "cls": "focal"}


class Loss(Slot):
    meaning = "a second name for the first Conv, in a yaml that chooses a loss"
    is_row = False
    suits_own_files = False

    def edits(self, key: str, source: str, row: RowClass) -> list[Edit]:
        return [HookLoss(key), NoteSource(key, source, row.name, stock=False, for_the_criterion=True)]

    def trials(self, row: RowClass) -> list[Trial]:
        return []

    def step_trials(self, stock: Config, key: str, row: RowClass) -> list[StepTrial]:
        return [hook_trial(stock, term) for term in TRIED]


def hook_trial(stock: Config, term: str) -> StepTrial:
    """Return a step which shows that the criterion uses the loss that a yaml chooses for this term."""
    return {"config": with_loss(stock, {term: TRIED[term]}), "term": term, "may_be_stock": False}


def with_loss(config: Config, choice: Mapping[str, object] | None) -> Config:
    """Return a model's values with other losses or, for None, with the stock ones."""
    changed = copy.deepcopy({key: value for key, value in config.items() if key != KEY})
    convolutions = [row for row in changed["backbone"] + changed["head"] if row[2] in ("Conv", GUARD)]
    for row in convolutions:
        row[2] = GUARD if choice and row is convolutions[0] else "Conv"
    return changed | {KEY: choice} if choice else changed


SLOT = Loss()
