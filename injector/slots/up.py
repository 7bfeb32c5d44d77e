"""`Cls(c1, *options)`: an upsampler, whose factor is its parameter `scale`."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, same_output


class Up(Slot):
    meaning = "an upsampler that keeps its input's width"
    branch = Branch("keeps its input's width", ("c2 = ch[f]", "args = [c2, *args]"))
    takes_one_width = True
    size_factor = 2
    places = ("--replace up",)

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, []], stock=[1, 1, "Conv", [TRIAL_WIDTH]])]


SLOT = Up()
