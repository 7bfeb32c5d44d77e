"""Give a model one more level, by repeating its own steps as ultralytics' P2 and P6 models do."""

from collections.abc import Mapping
from fractions import Fraction

from yoloinject.errors import Refusal
from yoloinject.model.draft import Draft, Node
from yoloinject.variants.levels.copying import copy_rows, insert_all, written_channels
from yoloinject.variants.levels.steps import LEVELS_FIRST, Neck, Step, last_stage


def factors_for_finer(neck: Neck) -> list[Fraction]:
    """Return the factors to try: half the channels, unless the neck has the same at every level."""
    level = neck.anatomy.levels[0]
    channels = written_channels(neck.graph, neck.output(level))
    has_next = level + 1 in neck.downsamplers or level + 1 in neck.anatomy.head_inputs
    if channels and has_next and channels == written_channels(neck.graph, neck.output(level + 1)):
        return [Fraction(1)]
    return [Fraction(1, 2), Fraction(1)]


def add_finer(neck: Neck, draft: Draft, factor: Fraction) -> None:
    """Add P2 to a model that starts at P3: one more top-down step, and a bottom-up step back to P3."""
    graph, stages, level = neck.graph, neck.anatomy.stages, neck.anatomy.levels[0]
    if level - 1 not in stages:
        raise Refusal(f"the backbone of {graph.model.name} has no output at P{level - 1}", LEVELS_FIRST)
    old_output = draft.node(neck.output(level))
    old_readers = draft.readers(old_output)

    # For each row that a step reads, the row that has its role one level finer.
    down = neck.top_down(level)
    finer = {stages[each].index: draft.node(stages[each - 1]) for each in stages if each - 1 in stages}
    finer[down.entry.index] = old_output
    _ensure_inputs_known(neck, down, finer)
    finer |= copy_rows(graph, draft, down.rows, factor, finer)
    new_rows = [finer[row.index] for row in down.rows]
    new_output = new_rows[-1]
    new_output.comment = f"({_label(level - 1)})"

    way_back: list[Node] = []
    if level + 1 in neck.downsamplers:
        up = neck.bottom_up(level + 1)
        _ensure_inputs_known(neck, up, finer)
        way_back = list(copy_rows(graph, draft, up.rows, factor, finer).values())
        way_back[-1].comment = f"({_label(level)})"
        for reader in old_readers:
            draft.reread(reader, {old_output: way_back[-1]})
    insert_all(draft, [*new_rows, *way_back], "after", old_output)
    _feed_head(neck, draft, new_output, factor, like=level, before=level)


def add_coarser(neck: Neck, draft: Draft) -> None:
    """Add P6 to a model that ends at P5. Its P5 rows become P6, and the new rows are a narrower P5."""
    graph, stages, level = neck.graph, neck.anatomy.stages, neck.anatomy.levels[-1]
    if not neck.downsamplers:
        raise no_bottom_up_path(neck, f"P{level + 1} cannot be added")
    stage = last_stage(neck)
    down, last_up, up = neck.top_down(level - 1), neck.bottom_up(level), neck.bottom_up(level - 1)
    lower, upper = _channels_of_output(neck, level - 1), _channels_of_output(neck, level)
    middle = Fraction(lower + upper, 2)

    new_stage = list(copy_rows(graph, draft, stage.body, middle / upper, {}).values())
    old_stage = draft.node(stage.body[0])
    insert_all(draft, new_stage, "before", old_stage)
    draft.reconnect(old_stage, new_stage[-1])
    if old_stage.module == "ResNetLayer":  # it states its input's channels itself, and widens four times
        old_stage.arguments = [4 * new_stage[-1].arguments[1], *old_stage.arguments[1:]]

    # For each row that a step reads, the row that has its role one level coarser.
    coarser = {stages[level - 1].index: new_stage[-1]}
    _ensure_inputs_known(neck, down, coarser)
    new_down = copy_rows(graph, draft, down.rows, middle / lower, coarser)
    down_end = new_down[down.rows[-1].index]
    insert_all(draft, list(new_down.values()), "before", draft.node(down.rows[0]))
    draft.reconnect(draft.node(down.lead[0]), down_end)

    # On its way up, the neck joins either the top-down step's 1x1 Conv or the row before that step.
    joined = next((row for row in down.lead if row.index in last_up.side_inputs), None)
    next_down = neck.top_down(level - 2)
    coarser |= {row.index: draft.node(joined) if joined else down_end for row in (next_down.entry, *next_down.lead)}
    old_resizer = draft.node(last_up.lead[-1])
    coarser[up.lead[-1].index] = old_resizer
    _ensure_inputs_known(neck, up, coarser)
    new_up = list(copy_rows(graph, draft, up.rest, middle / lower, coarser).values())
    new_lead = list(copy_rows(graph, draft, last_up.lead, middle / lower, {last_up.entry.index: new_up[-1]}).values())
    replacements = {draft.node(graph.rows[number]): node for number, node in new_down.items()}
    for row in last_up.rest:
        draft.reread(draft.node(row), {old_resizer: new_lead[-1], **replacements})
    insert_all(draft, [*new_up, *new_lead], "after", old_resizer)
    _feed_head(neck, draft, new_up[-1], middle / lower, like=level - 1, before=level)

    new_stage[0].comment = new_up[-1].comment = f"({_label(level)})"
    for row in (*stage.body, *stage.closing, *last_up.rest):
        draft.node(row).new_levels = _label(level + 1)


def no_bottom_up_path(neck: Neck, consequence: str) -> Refusal:
    return Refusal(
        f"the neck of {neck.graph.model.name} has no bottom-up path, so {consequence}",
        "Start from a model whose neck has one, such as yolov5n or yolo11n.",
    )


def _feed_head(neck: Neck, draft: Draft, output: Node, factor: Fraction, *, like: int, before: int) -> None:
    """Give the head a new input, through the same layers as the level `like` has in front of the head."""
    neighbour = neck.anatomy.head_inputs[before]
    layers = copy_rows(neck.graph, draft, neck.before_head(like), factor, {neck.output(like).index: output})
    insert_all(draft, list(layers.values()), "before", draft.node((neck.before_head(before) or [neighbour])[0]))
    inputs = list(draft.node(neck.anatomy.head).inputs)
    inputs.insert(neck.anatomy.head.inputs.index(neighbour.index), [output, *layers.values()][-1])
    draft.reconnect(draft.node(neck.anatomy.head), inputs)


def _channels_of_output(neck: Neck, level: int) -> int:
    row = neck.output(level)
    if channels := written_channels(neck.graph, row):
        return channels
    raise neck.not_plain(f"row {row.index} ({row.module}) does not state its channels")


def _ensure_inputs_known(neck: Neck, step: Step, known: Mapping[int, Node]) -> None:
    if unknown := [source for source in step.side_inputs if source not in known]:
        row = neck.graph.rows[unknown[0]]
        raise neck.not_plain(f"the new level cannot get a copy of row {row.index} ({row.module})")


def _label(level: int) -> str:
    return f"P{level}/{2**level}"
