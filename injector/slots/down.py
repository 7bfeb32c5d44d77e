"""`Cls(c1, c2, *options)`: a downsampler that always halves the map."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, same_output


class Down(Slot):
    meaning = "parsed like Conv, and always halves the map"
    twin = "Conv"
    supplied = 2
    size_factor = 0.5
    places = ("--replace down",)

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([1, 1, row.name, [TRIAL_WIDTH]])]


SLOT = Down()
