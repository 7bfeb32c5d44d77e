"""`Cls(c1, c2, *options)`: a downsampler that always halves the map."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._rows import Call, Misfit, ModelRow, Part
from yoloinject.slots.conv import kept_from_convolution


class Down(Slot):
    meaning = "a layer that always halves the map, which parse_model treats like Conv"
    twin = "Conv"
    supplied = 2
    size_factor = 0.5
    places = ("--replace down", "--replace neck:down")  # only in the neck do the channels stay the same
    kind = "conv"

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([1, 1, row.name, [TRIAL_WIDTH]])]

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        if not row.scales_width or row.kind != "conv":
            return None
        if row.factor != 2:
            raise Misfit(f"has stride {row.factor}, which {part.name} does not")
        return Call(part.name, [row.arguments[0], *part.options(kept_from_convolution(part, row), {"s": 2})])


SLOT = Down()
