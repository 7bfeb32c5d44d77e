"""`Cls(channels_of_each_input, *options)`: makes one map of several. It tells the parser how many channels that has."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot
from yoloinject.slots._rows import Arguments, Call, Inputs, ModelRow, Output, Part


class Fusion(Slot):
    meaning = "makes one map of several inputs"
    branch = Branch(
        "gets the channels of each input, and says how many it gives",
        ("args = [[ch[x] for x in f], *args]", "c2 = m.output_channels(*args)"),
    )
    places = ("--replace concat",)
    kind = "concat"
    leading = 0
    needs_wrapper = True

    def trials(self, row: RowClass) -> list[Trial]:
        return []  # it may need maps of its own sizes and channels, so its reader has tried it

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        strides = {each[0].stride for each in inputs}
        return [Output(None, strides.pop() if len(strides) == 1 else None)]

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        along_channels = row.module == "Concat" and row.arguments in ([], [1])
        return Call(part.name, part.options()) if along_channels else None


SLOT = Fusion()
