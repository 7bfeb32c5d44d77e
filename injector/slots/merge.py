"""`Cls(c)`: makes one map of several that have the same channels. The result has the size of the first."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output


class Merge(Slot):
    meaning = "merges several inputs with equal channels"
    branch = Branch("merges inputs with equal channels", ("c2 = ch[f[0]]", "args = [c2, *args]"))
    leading = 0

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[2, 2], 1, row.name, []])]


SLOT = Merge()
