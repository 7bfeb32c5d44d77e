"""`Cls(c1, *options)`: an upsampler, whose factor is its parameter `scale`."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._rows import Arguments, Call, Inputs, Misfit, ModelRow, Output, Part


class Up(Slot):
    meaning = "an upsampler that keeps its input's channels"
    branch = Branch("keeps its input's channels", ("c2 = ch[f]", "args = [c2, *args]"))
    takes_one_width = True
    size_factor = 2
    places = ("--replace up",)
    kind = "up"
    leading = 0

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, []], stock=[1, 1, "Conv", [TRIAL_WIDTH]])]

    def outputs(self, row: Arguments, inputs: Inputs) -> list[Output]:
        source = inputs[0][0]
        return [source.smaller(1 / row.named.get("scale", self.size_factor), source.width)]

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        if row.module != "nn.Upsample":
            return None
        scale = round(1 / row.factor) if row.factor else None
        if not scale or (scale != self.size_factor and not part.takes("scale")):
            raise Misfit(f"enlarges by a factor that {part.name} cannot")
        return Call(part.name, part.options(row.received, fixed={"scale": scale}))


SLOT = Up()
