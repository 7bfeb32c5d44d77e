"""`Cls(c1, c2, n, *options)`: a whole block, such as a variant of C3k2 or SPPF."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot

TRIAL_ARGUMENTS: dict[str, list[list[object]]] = {
    "C3k2": [[TRIAL_WIDTH, False], [TRIAL_WIDTH, True]],
    "A2C2f": [[TRIAL_WIDTH, False, -1]],
    "C2PSA": [[2 * TRIAL_WIDTH]],  # any narrower, and some releases give it no attention head
}


class Block(Slot):
    meaning = "a whole block, parsed like the stock block that it stands in for"
    twin = "C2f"
    supplied = 3
    follows_parent = True
    places = ("--replace P5",)

    def trials(self, row: RowClass) -> list[Trial]:
        twin = row.parent or self.twin
        return [
            {"row": [-1, 3, row.name, arguments], "stock": [-1, 3, twin, arguments], "as_twin": True}
            for arguments in TRIAL_ARGUMENTS.get(twin, [[TRIAL_WIDTH]])
        ]


SLOT = Block()
