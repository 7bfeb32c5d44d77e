"""`Cls(c1, c2, *options)`: what a block such as C2f repeats inside, in place of its Bottleneck."""

from collections.abc import Collection, Mapping

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.checkout.signatures import Parameter
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, keeping_width, keywords, past_the_stages, same_output
from yoloinject.slots._rows import Call, ModelRow, Output, Part


class Unit(Slot):
    meaning = "a bottleneck, which parse_model treats like Bottleneck"
    twin = "Bottleneck"
    supplied = 2
    places = ("--replace P5", "--insert before:SPPF")
    kind = "unit"

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, [TRIAL_WIDTH]])]

    def own_hosting(self, name: str, parameters: Mapping[str, Parameter], pinned: Collection[str]) -> Hosting | None:
        return Hosting("unit", f"{name}(c, c{keywords(parameters, shortcut='shortcut', e='1.0')})")

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        if row.scales_width and row.kind == "unit":
            return Call(part.name, [row.arguments[0], *part.options(row.received, fixed={"s": 1})])
        return past_the_stages(part, row)

    def following(self, part: Part, source: Output) -> Call | None:
        return keeping_width(part, source)


SLOT = Unit()
