"""`Cls(channels, level, *options)`: fuses the head's three inputs into one of them. Level 0 is the coarsest."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._rows import Arguments, Call, Inputs, Misfit, ModelRow, Output, Part


class Levels(Slot):
    meaning = "fuses the head's three inputs, one row for each"
    branch = Branch(
        "has the channels of its own level; level 0 is the last input",
        ("c2 = ch[f[-1 - args[0]]]", "args = [[ch[x] for x in f], *args]"),
    )
    supplied = 2
    suits_own_files = False

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([[0, 1, 2], 1, row.name, [0]])]

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        level = row.arguments[0]
        return [inputs[-1 - level][0]]

    def feeding(self, part: Part, row: ModelRow) -> list[Call] | None:
        strides = [stride or 0 for stride in row.input_strides] if row.kind == "head" else [0]
        if strides != [strides[0] * step for step in (1, 2, 4)]:
            raise Misfit(f"is not a head that reads three levels in a row, such as P3-P5. {part.name} needs one")
        return [Call(part.name, [level, *part.options()]) for level in (2, 1, 0)]


SLOT = Levels()
