"""`Cls(number_of_inputs)`: joins its inputs as Concat does."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._rows import Arguments, Call, Inputs, ModelRow, Output, Part


class Concat(Slot):
    meaning = "joins several inputs along the channels"
    branch = Branch("joins its inputs along the channels", ("c2 = sum(ch[x] for x in f)", "args = [len(f)]"))
    places = ("--replace concat",)
    kind = "concat"
    leading = 0
    joins_maps = True

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[2, 2], 1, row.name, []], stock=[[2, 2], 1, "Concat", [1]])]

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        # The parser rounds and limits each input's channels by themselves, so no written number gives their sum.
        return [Output(None, inputs[0][0].stride)]

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        along_channels = row.module == "Concat" and row.arguments in ([], [1])
        return Call(part.name, []) if along_channels else None


SLOT = Concat()
