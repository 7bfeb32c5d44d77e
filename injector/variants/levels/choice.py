"""The levels that a request asks for, and the three moments at which they change a model."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial

from yoloinject.errors import Refusal
from yoloinject.model import stock_blocks as stock
from yoloinject.model.anatomy import Anatomy, anatomy_of, level_of, levels_text
from yoloinject.model.draft import Draft
from yoloinject.probe_runner import ProbeFailure
from yoloinject.variants.levels.adding import add_coarser, add_finer, factors_for_finer
from yoloinject.variants.levels.dropping import drop_outputs, trim_stage
from yoloinject.variants.levels.effects import USUAL_STRIDE, note_effects, unhalved_note
from yoloinject.variants.levels.heads import head_order
from yoloinject.variants.levels.steps import LEVELS_FIRST, Neck
from yoloinject.variants.request import Changes
from yoloinject.variants.revision import Revision

LEVELS = range(1, 8)
TERM = re.compile(r"p?(\d)(?:[-–—~]p?(\d))?")
# Stock blocks that split their channels among attention heads, and so cannot have just any number of them.
WITH_HEADS = {"A2C2f", "C2fAttn", "PSA", "C2PSA", "C2fPSA", "C3TR"}


def parse_levels(text: str) -> list[int]:
    """Return 2, 3 and 4 for P2-P4, and for P2,P3,P4."""
    levels: set[int] = set()
    plain = re.sub(r"\s*([-–—~])\s*", r"\1", unicodedata.normalize("NFKC", text).lower().strip())
    for term in re.split(r"[,、\s]+|(?<=\d)(?=p)", plain):
        found = TERM.fullmatch(term)
        ends = sorted(int(end) for end in found.groups() if end) if found else []
        if not ends or not all(end in LEVELS for end in ends):
            raise Refusal(
                f"--levels {text!r} does not name levels from {levels_text(LEVELS).replace('-', ' to ')}",
                "Write it like P2-P5, P2-P4 or P3-P6. P3 is the level at stride 8.",
            )
        levels.update(range(ends[0], ends[-1] + 1))
    return sorted(levels)


@dataclass(frozen=True)
class Moment:
    """One of the places that the levels have among the whole parts."""

    name: str
    change: Callable[[Revision], None]
    option_names: Collection[str] = ()

    def apply(self, revision: Revision, settings: Mapping[str, str]) -> None:
        self.change(revision)


class Levels:
    def __init__(self, changes: Changes) -> None:
        self.changes = changes
        self.asked = [] if changes.levels is None else parse_levels(changes.levels)
        words = [levels_text(self.asked)] if self.asked else []
        if len(self.asked) == 1:
            words.append("only")  # yolov8n-p2 is a stock model's name
        if changes.trim_backbone:
            words.append("trimmed")
        name = " ".join(words)
        self.before_neck = [Moment(name, self._resize)] if words else []
        self.after_neck = [Moment(name, self._drop_outputs)] if words else []
        self.after_head = [Moment(name, self._finish)] if words else []

    def _wanted(self, revision: Revision) -> list[int]:
        return self.asked or anatomy_of(revision.base).levels

    def _resize(self, revision: Revision) -> None:
        """Add the levels that are missing, and remove the stages that go."""
        wanted, anatomy = self._wanted(revision), anatomy_of(revision.graph)
        head_order(revision.graph, wanted)  # refuses
        self._ensure_change(revision.graph.model.name, anatomy, wanted)
        for level in sorted(set(wanted) - set(anatomy.levels), reverse=True):
            neck = Neck(revision.graph)
            _ensure_can_add(neck, anatomy, level)
            if level > anatomy.levels[-1]:
                _change(revision, f"with P{level}", partial(add_coarser, neck))
            else:
                edits = [partial(add_finer, neck, factor=factor) for factor in factors_for_finer(neck)]
                if _change(revision, f"with P{level}", *edits) is not edits[0]:
                    revision.notes.append(unhalved_note(neck, Neck(revision.graph), level))

        for level in range(max(anatomy.stages), wanted[-1], -1):
            if not self.changes.trim_backbone:
                if 2**level <= USUAL_STRIDE:
                    break
                revision.notes.append(
                    f"The backbone's P{level} stage is removed too. With no P{level} in the head, ultralytics "
                    f"would not pad images to a multiple of {2**level}, which that stage needs."
                )
            _change(revision, f"without its P{level} stage", partial(trim_stage, Neck(revision.graph)))

    def _drop_outputs(self, revision: Revision) -> None:
        anatomy = anatomy_of(revision.graph)
        if unwanted := set(anatomy.levels) - set(self._wanted(revision)):
            edit = partial(drop_outputs, anatomy, levels=unwanted)
            if anatomy.head.module in stock.STOCK:
                edit(revision.draft)
            else:  # a pasted head may count on three inputs
                _change(revision, f"without {levels_text(unwanted)}", edit)

    def _finish(self, revision: Revision) -> None:
        anatomy, draft = anatomy_of(revision.graph), revision.draft
        order = head_order(revision.graph, anatomy.levels)
        head = draft.node(anatomy.head)
        if order != anatomy.levels:
            draft.reconnect(head, [draft.node(anatomy.head_inputs[level]) for level in order])
        head.new_levels = ", ".join(f"P{level_of(revision.graph, node.origin)}" for node in head.inputs if node.origin)
        revision.commit()
        note_effects(revision, keeps_backbone=not self.changes.backbone)

    def _ensure_change(self, name: str, anatomy: Anatomy, wanted: list[int]) -> None:
        deepest = max(anatomy.stages)
        if self.changes.trim_backbone and wanted[-1] >= deepest:
            raise Refusal(
                f"--trim-backbone has nothing to remove: the backbone of {name} ends at P{deepest}, "
                f"and the head is to work at {levels_text(wanted)}",
                f"Leave it out, or give --levels that end before P{deepest}.",
            )
        if wanted == anatomy.levels and not self.changes.trim_backbone:
            raise Refusal(
                f"{name} has the levels {levels_text(wanted)} already, so --levels would change nothing",
                "Leave it out, or choose other levels.",
            )


def _ensure_can_add(neck: Neck, base: Anatomy, level: int) -> None:
    name, finest, coarsest = neck.graph.model.name, base.levels[0], base.levels[-1]
    if level in neck.upsamplers or finest < level <= max(base.stages):
        raise Refusal(f"{name} has rows at P{level} already, but its head does not read them", LEVELS_FIRST)
    if not finest - 1 <= level <= coarsest + 1 or coarsest < max(base.stages) < level:
        raise Refusal(
            f"{name} has the levels {levels_text(base.levels)}, and only a level next to those can be added, "
            f"not P{level}",
            "Add at most one level at each end.",
        )


def _change(revision: Revision, outcome: str, *edits: Callable[[Draft], None]) -> Callable[[Draft], None]:
    """Make the first of some edits that gives a working model, and return it."""
    error = ""
    for edit in edits:
        trial = Revision(revision.graph)
        edit(trial.draft)
        trial.commit()
        error = _building_error(trial)
        if not error:
            edit(revision.draft)
            revision.commit()
            return edit
    raise Refusal(f"{revision.graph.model.name} cannot be built {outcome}: {error}", LEVELS_FIRST)


def _building_error(trial: Revision) -> str:
    """Build a model, unless all its blocks are known to work with any channels."""
    graph = trial.graph
    changed = [graph.rows[row.index] for row in trial.rows if row.changed]
    if all(row.module in stock.STOCK for row in graph.rows) and not any(graph.is_a(row, WITH_HEADS) for row in changed):
        return ""
    try:
        graph.measured  # noqa: B018
    except ProbeFailure as failure:
        return failure.error
    return ""
