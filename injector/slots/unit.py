"""`Cls(c1, c2, *options)`: what a block such as C2f repeats inside, in place of its Bottleneck."""

from collections.abc import Mapping

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, keywords, same_output


class Unit(Slot):
    meaning = "a unit, parsed like Bottleneck"
    twin = "Bottleneck"
    supplied = 2
    places = ("--replace P5", "--insert before:SPPF")

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, [TRIAL_WIDTH]])]

    def own_hosting(self, name: str, parameters: Mapping[str, str]) -> Hosting | None:
        return Hosting("unit", f"{name}(c, c{keywords(parameters, shortcut='shortcut', e='1.0')})")


SLOT = Unit()
