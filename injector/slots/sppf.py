"""`Cls(c1, c2, *options)`: takes the place of SPPF, SPP or SPPELAN. Its parameter `k`, if any, is the pool's size."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, keeping_width, same_output
from yoloinject.slots._pooling import pool_size
from yoloinject.slots._rows import Call, ModelRow, Output, Part


class Pooling(Slot):
    meaning = "a replacement for SPPF, which parse_model treats like Conv"
    twin = "Conv"  # for an SPPF, the parser would also reset the activation of its `cv1`
    supplied = 2
    places = ("--replace SPPF", "--insert after:P5")
    kind = "sppf"

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, [TRIAL_WIDTH]])]

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        if row.kind != "sppf" or not row.scales_width:
            return None
        kept = {name: value for name, value in row.received.items() if name != "k"}
        if size := pool_size(row):
            kept["k"] = size
        return Call(part.name, [row.arguments[0], *part.options(kept, fixed={"s": 1})])

    def following(self, part: Part, source: Output) -> Call | None:
        return keeping_width(part, source)


SLOT = Pooling()
