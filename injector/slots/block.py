"""`Cls(c1, c2, n, *options)`: a whole block, such as a variant of C3k2 or SPPF."""

from yoloinject.catalogue.manifest import RowClass
from yoloinject.edits.edit import Edit
from yoloinject.edits.head_type import ReadHeadKey
from yoloinject.probes.messages.verify import TRIAL_WIDTH, Trial
from yoloinject.slots._base import Slot, keeping_width, past_the_stages
from yoloinject.slots._rows import Call, ModelRow, Output, Part

TRIAL_ARGUMENTS: dict[str, list[list[object]]] = {
    "C3k2": [[TRIAL_WIDTH, False], [TRIAL_WIDTH, True]],
    "A2C2f": [[TRIAL_WIDTH, False, -1]],
    "C2PSA": [[2 * TRIAL_WIDTH]],  # with fewer channels, some releases give it no attention head
}


class Block(Slot):
    meaning = "a whole block, such as a version of C2f"
    twin = "C2f"
    supplied = 3
    follows_parent = True
    places = ("--replace P5",)
    kind = "block"

    def edits(self, key: str, source: str, row: RowClass) -> list[Edit]:
        return [*super().edits(key, source, row), ReadHeadKey(key, self.name)]

    def trials(self, row: RowClass) -> list[Trial]:
        twin = row.parent or self.twin
        return [
            {"row": [-1, 3, row.name, arguments], "stock": [-1, 3, twin, arguments], "as_twin": True}
            for arguments in TRIAL_ARGUMENTS.get(twin, [[TRIAL_WIDTH]])
        ]

    def replacing(self, part: Part, row: ModelRow) -> Call | None:
        if row.scales_width and row.kind == "block":
            return Call(part.name, [row.arguments[0], *part.options(row.received, fixed={"s": 1})])
        return past_the_stages(part, row)

    def following(self, part: Part, source: Output) -> Call | None:
        return keeping_width(part, source)


SLOT = Block()
