"""`Cls(c1, c2, *options)`: a convolution, whose stride is its parameter `s`."""

from collections.abc import Mapping

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, keywords, same_output
from yoloinject.slots.layer import Layer


class Convolution(Slot):
    meaning = "a convolution, parsed like Conv"
    twin = "Conv"
    supplied = 2
    places = ("--replace neck:down", "--replace P5")

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, [TRIAL_WIDTH]])]

    def own_places(self, parameters: Mapping[str, str]) -> tuple[str, ...]:
        return self.places if "s" in parameters else Layer.places

    def own_hosting(self, name: str, parameters: Mapping[str, str]) -> Hosting | None:
        if "s" not in parameters:  # with no stride it is as likely attention, so it must displace nothing
            return Hosting("attach", f"{name}(c, c)")
        # Many such classes quietly assume that c1 == c2.
        return Hosting("tail", f"{name}(c1, c2{keywords(parameters, k='3')})", full_width=True)


SLOT = Convolution()
