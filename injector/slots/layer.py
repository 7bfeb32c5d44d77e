"""`Cls(c1, *options)`: attention, or any layer that keeps its input's channels and size."""

from collections.abc import Collection, Mapping
from typing import Any

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.checkout.signatures import Parameter
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._pooling import ensure_same_channels
from yoloinject.slots._rows import Call, ModelRow, Output, Part


class Layer(Slot):
    meaning = "a layer that keeps its input's channels and size"
    branch = Branch("keeps its input's channels, whatever the row says", ("c2 = ch[f]", "args = [c2, *args[1:]]"))
    takes_one_width = True
    places = ("--insert before:SPPF", "--insert after:P5")

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, []])]

    def own_hosting(self, name: str, parameters: Mapping[str, Parameter], pinned: Collection[str]) -> Hosting | None:
        return Hosting("attach", f"{name}(c)")

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        """Attention is put next to SPPF. Only a layer that was made for it, or the user's own, takes its place."""
        if row.kind != "sppf" or not row.scales_width or not (part.is_users or part.group == "sppf"):
            return None
        ensure_same_channels(part.name, row)
        return Call(part.name, _arguments(part, row.arguments[0]))

    def following(self, part: Part, source: Output) -> Call | None:
        return Call(part.name, _arguments(part, source.width))


def _arguments(part: Part, width: int | None) -> list[Any]:
    options = part.options()
    return [width or "None", *options] if options else []  # the parser ignores the width


SLOT = Layer()
