"""`Cls(widths, level, *options)`: fuses the head's three inputs into one of them. Level 0 is the coarsest."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output


class Levels(Slot):
    meaning = "fuses the head's three inputs, one row for each"
    branch = Branch(
        "has the width of its own level; level 0 is the last input",
        ("c2 = ch[f[-1 - args[0]]]", "args = [[ch[x] for x in f], *args]"),
    )
    supplied = 2
    suits_own_files = False

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[0, 1, 2], 1, row.name, [0]])]


SLOT = Levels()
