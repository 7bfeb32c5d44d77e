"""Some releases' MuSGD optimiser finds the head by its row number, which no yaml can keep for it.

It triples the learning rate of every tensor whose name holds "23" and "cv3". `optimizer=auto` may pick it.
"""

import ast
import contextlib
import re
from dataclasses import dataclass

from yoloinject.checkout.checkout import Checkout
from yoloinject.model.document import MAX_ROWS
from yoloinject.model.file_names import patterns_in
from yoloinject.model.lookup import Model, ancestors


@dataclass(frozen=True)
class FairTraining:
    """What a variant and its baseline must both be trained with, for their scores to be comparable."""

    settings: tuple[str, ...] = ()  # words for `yolo train`
    reason: str = ""  # whole sentences; empty where the defaults are fair


def boosted_row(checkout: Checkout) -> int | None:
    """Return the row that this checkout's MuSGD takes for the head, or None if it does not go by a number."""
    source = checkout.names.scan(checkout.package / "engine" / "trainer.py")
    if not source:
        return None
    functions = (node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef))
    patterns = [pattern for each in functions if each.name == "build_optimizer" for pattern in patterns_in(each)]
    for pattern in patterns:
        with contextlib.suppress(re.error):
            rows = [row for row in range(MAX_ROWS) if re.search(pattern, f"model.{row}.cv3.0.0.conv.weight")]
            if 0 < len(rows) < MAX_ROWS:
                return rows[0]
    return None


def fair_training(checkout: Checkout, model: Model, base: Model | None = None) -> FairTraining:
    """Return the settings under which a model trains like those that it was made from. `base` saves finding it."""
    row = boosted_row(checkout)
    if row is None:
        return FairTraining()
    family = [model, base, *ancestors(checkout, base)] if base else [model, *ancestors(checkout, model)]
    heads = {len(each.document.rows) - 1 for each in family}
    first_is_lost = family[-1].base is not None
    if not first_is_lost and (len(heads) == 1 or max(heads) < row):
        return FairTraining()
    return FairTraining(
        ("optimizer=SGD",),
        f"This ultralytics' default optimizer (MuSGD) gives a higher learning rate to row {row}, whichever layer "
        "that is, and new rows change the numbers. So train the baseline with optimizer=SGD too.",
    )
