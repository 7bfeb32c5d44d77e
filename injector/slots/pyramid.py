"""`Cls(c1, *options)`: takes a map for each level, all with the same channels, and gives such a list back."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, picked_output
from yoloinject.slots._rows import Arguments, Inputs, Output


class Pyramid(Slot):
    meaning = "works on all levels at once, and gives a list with a map for each"
    branch = Branch(
        "gives a list of maps, with the channels of those that it reads",
        ("c2 = ch[f] if isinstance(f, int) else [ch[x] for x in f]", "args = [c2[0], *args]"),
    )
    leading = 0
    gives_list = True
    takes_list = True
    suits_own_files = False

    def trials(self, row: RowClass) -> list[Trial]:
        return [picked_output([[1, 2], 1, row.name, []], 1)]

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        return [each for source in inputs for each in source]


SLOT = Pyramid()
