"""A subclass of Detect, Segment, Pose or OBB. It is called as its parent is, and takes its place in the last row."""

import re

from yoloinject.catalogue.manifest import RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.head_support import finds_word_in_name, has_method
from yoloinject.errors import Refusal
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot

# The word by which ultralytics knows each task in a head's name, with a row's arguments for that task.
TASK_ARGUMENTS: dict[str, list[object]] = {
    "detect": ["nc"],
    "segment": ["nc", 32, TRIAL_WIDTH],
    "pose": ["nc", [17, 3]],
    "obb": ["nc", 1],
}


class Head(Slot):
    meaning = "a head, which takes the place of Detect, Segment, Pose or OBB"
    twin = "Detect"
    follows_parent = True
    kind = "head"
    needs_wrapper = True

    def unsupported(self, checkout: Checkout, row: RowClass) -> Refusal | None:
        parent = row.parent or self.twin
        this = f"ultralytics {checkout.version}"
        cure = "Upgrade ultralytics." if row.reads else "Upgrade ultralytics, or use a head that only adds layers."
        if not checkout.names.definition(checkout.tasks, parent):
            return Refusal(f"{this} has no {parent}, and {row.name} derives from it", cure)
        task = _task_word(parent)
        if not finds_word_in_name(checkout, task):
            cause = f"{this} knows the task `{task}` only by the stock head's exact name, not by {row.name}"
            return Refusal(cause, cure)
        if task != "detect" and not row.reads and not has_method(checkout, parent, "forward_head"):
            return Refusal(f"in {this}, {parent} calls Detect directly, so the code of {row.name} would not run", cure)
        return None

    def trials(self, row: RowClass) -> list[Trial]:
        if row.reads:
            return []  # a user's head may need its own levels, so its reader has tried it in a whole model
        parent = row.parent or self.twin
        arguments = task_arguments(parent)
        return [{"row": [[1, 2], 1, row.name, arguments], "stock": [[1, 2], 1, parent, arguments], "as_twin": True}]


def task_arguments(stock_head: str) -> list[object]:
    return TASK_ARGUMENTS.get(_task_word(stock_head), ["nc"])


def _task_word(stock_head: str) -> str:
    found = re.search("|".join(TASK_ARGUMENTS), stock_head.lower())
    return found[0] if found else stock_head.lower()


SLOT = Head()
