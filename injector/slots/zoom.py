"""`Cls(number_of_inputs)`: joins a finer, a middle and a coarser map along the channels, at the middle one's size."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._rows import Arguments, Inputs, Output
from yoloinject.slots.concat import Concat


class Zoom(Slot):
    meaning = "joins three levels along the channels, at the middle one's size"
    branch = Concat.branch
    size_factor = 0.5
    kind = "concat"
    leading = 0

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[1, 2, 2], 1, row.name, []], stock=[[2, 2, 2], 1, "Concat", [1]])]

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        return [Output(None, inputs[1][0].stride)]


SLOT = Zoom()
