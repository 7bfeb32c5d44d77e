"""`Cls(number_of_inputs)`: adds inputs that have the same channels and size."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output


class Sum(Slot):
    meaning = "adds several inputs of equal width"
    branch = Branch("adds inputs of equal width", ("c2 = ch[f[0]]", "args = [len(f)]"))

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[2, 2], 1, row.name, []])]


SLOT = Sum()
