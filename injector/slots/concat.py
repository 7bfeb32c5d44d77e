"""`Cls(number_of_inputs)`: joins its inputs as Concat does."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output


class Concat(Slot):
    meaning = "joins several inputs along the channels"
    branch = Branch("joins its inputs along the channels", ("c2 = sum(ch[x] for x in f)", "args = [len(f)]"))
    places = ("--replace concat",)

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[2, 2], 1, row.name, []], stock=[[2, 2], 1, "Concat", [1]])]


SLOT = Concat()
