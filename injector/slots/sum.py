"""`Cls(number_of_inputs)`: adds inputs that have the same channels and size."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._rows import Arguments, Inputs, Output


class Sum(Slot):
    meaning = "adds several inputs with equal channels"
    branch = Branch("adds inputs with equal channels", ("c2 = ch[f[0]]", "args = [len(f)]"))
    leading = 0
    joins_maps = True

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[2, 2], 1, row.name, []])]

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        width = next((each[0].width for each in inputs if each[0].width), None)
        return [Output(width, inputs[0][0].stride)]


SLOT = Sum()
