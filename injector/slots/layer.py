"""`Cls(c1, *options)`: attention, or any layer that keeps its input's channels and size."""

from collections.abc import Mapping

from yoloinject.catalogue.manifest import Hosting, RowClass
from yoloinject.edits.branches import Branch
from yoloinject.probes.messages.verify import Trial
from yoloinject.slots._base import Slot, same_output
from yoloinject.slots._rows import Call, Output, Part


class Layer(Slot):
    meaning = "a layer that keeps its input's width and size"
    branch = Branch("keeps its input's width, whatever width the row gives", ("c2 = ch[f]", "args = [c2, *args[1:]]"))
    takes_one_width = True
    places = ("--insert before:SPPF", "--insert after:P5")

    def trials(self, row: RowClass) -> list[Trial]:
        return [same_output([2, 1, row.name, []])]

    def own_hosting(self, name: str, parameters: Mapping[str, str]) -> Hosting | None:
        return Hosting("attach", f"{name}(c)")

    def following(self, part: Part, source: Output) -> Call | None:
        options = part.options()
        return Call(part.name, [source.width or "None", *options] if options else [])  # the parser ignores the width


SLOT = Layer()
