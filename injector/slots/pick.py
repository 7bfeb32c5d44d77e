"""`Cls(index)`: one of the maps of a row that gives a list, or of the rows that it reads."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._rows import Arguments, Inputs, Output


class Pick(Slot):
    meaning = "takes one map from a layer that gives several"
    branch = Branch(
        "has the channels of the map that it takes",
        ("c2 = (ch[f] if isinstance(f, int) else [ch[x] for x in f])[args[0]]",),
    )
    supplied = 0
    leading = 0
    takes_list = True
    suits_own_files = False

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[0, 2], 1, row.name, [1]])]

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        maps = [each for source in inputs for each in source]
        return [maps[row.arguments[0]]]


SLOT = Pick()
