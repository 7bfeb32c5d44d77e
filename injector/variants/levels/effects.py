"""What new levels change beside the levels themselves."""

from yoloinject.model.anatomy import anatomy_of, level_of, levels_text
from yoloinject.model.graph import Graph
from yoloinject.variants.levels.copying import written_channels
from yoloinject.variants.levels.steps import Neck
from yoloinject.variants.revision import Revision

USUAL_STRIDE = 32  # ultralytics pads images to a multiple of this, or of the head's largest stride


def note_effects(revision: Revision, *, keeps_backbone: bool) -> None:
    base, graph = revision.base, revision.graph
    old, new = anatomy_of(base), anatomy_of(graph)
    notes, head = revision.notes, graph.head(new.head)
    family = head.family if head else ""
    if old.levels != new.levels:
        notes.append(f"The head works at {levels_text(new.levels)}, in place of {levels_text(old.levels)}.")
    if keeps_backbone and len(new.backbone) != len(old.backbone):
        notes.append(
            f"The backbone has {len(new.backbone)} rows now, not {len(old.backbone)}. "
            f"To freeze it, train with freeze={len(new.backbone)}."
        )

    (old_first, old_channels), (first, channels) = _first_input(base), _first_input(graph)
    if first != old_first and channels != old_channels and family != "rtdetr":
        notes.append(
            f"The head takes the channels of its hidden layers from its first input, which is now P{first}. "
            f"So they can be {'fewer' if first < old_first else 'more'} than before at every level."
        )
    if graph.task == "segment" and first != old_first:
        notes.append(f"The mask prototypes move from stride {2 ** (old_first - 1)} to {2 ** (first - 1)}.")
    elif graph.task == "segment" and first != new.levels[0]:
        notes.append(
            f"The head still reads P{first} first, so that the mask prototypes stay at stride {2 ** (first - 1)}. "
            "This ultralytics cannot validate masks at any other stride."
        )
    if family == "yoloe" and first != old_first:
        revision.warnings.append(
            f"YOLOE makes its visual prompts for P3. With P{first} as the first level, only text prompts work."
        )

    deepest, largest = 2 ** max(new.stages), USUAL_STRIDE if family == "rtdetr" else 2 ** new.levels[-1]
    if deepest > largest:
        notes.append(
            f"The backbone goes down to stride {deepest}, but ultralytics sees only the head's {largest}. So give it "
            f"an imgsz that is a multiple of {deepest}, also for export, and do not use augment=True."
        )


def unhalved_note(old: Neck, new: Neck, level: int) -> str:
    """Say what a new finest level has, where its rows had to be copied with all their channels."""
    was, now = (written_channels(neck.graph, neck.output(level + 1)) for neck in (old, new))
    note = f"The neck cannot be built with half the channels, so P{level} has as many as the base's P{level + 1}."
    if was != now:
        note += f" The output at P{level + 1} grows from {was} to {now} channels, as the yaml writes them."
    return note


def _first_input(graph: Graph) -> tuple[int, int | None]:
    """Return the level and the written channels of the head's first input."""
    row = graph.rows[graph.rows[-1].inputs[0]]
    return level_of(graph, row) or 0, written_channels(graph, row)
