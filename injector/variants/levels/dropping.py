"""Take levels from a model: only the head's outputs, or the backbone's last stage too."""

from collections.abc import Collection
from fractions import Fraction

from yoloinject.model.anatomy import Anatomy
from yoloinject.model.draft import Draft, Node
from yoloinject.variants.levels.adding import no_bottom_up_path
from yoloinject.variants.levels.copying import scaled_arguments, written_channels
from yoloinject.variants.levels.steps import Neck, last_stage


def drop_outputs(anatomy: Anatomy, draft: Draft, levels: Collection[int]) -> None:
    """Take levels from the head's inputs, and delete the rows that worked only for them."""
    _drop(anatomy, draft, levels, _unread(draft))


def trim_stage(neck: Neck, draft: Draft) -> None:
    """Remove the P5 stage. SPPF and C2PSA move onto P4, and stand in for the first top-down step."""
    graph, level = neck.graph, max(neck.anatomy.stages)
    if not neck.downsamplers:
        raise no_bottom_up_path(neck, "its backbone cannot be trimmed")
    stage, unread = last_stage(neck), _unread(draft)
    lower, upper = written_channels(graph, stage.entry), written_channels(graph, stage.body[-1])
    factor = Fraction(lower, upper) if lower and upper else Fraction(1)
    end = draft.node(stage.entry)
    for row in stage.closing:
        node = draft.node(row)
        draft.replace(node, row.module, scaled_arguments(graph, row, factor))
        draft.reconnect(node, end)
        end = node
    draft.redirect(draft.node(neck.top_down(level - 1).rows[-1]), end)
    _drop(neck.anatomy, draft, [level], unread)
    if draft.node(stage.body[0]) in draft.nodes:
        raise neck.not_plain(f"it reads the P{level} stage in more places than its first top-down step")


def _drop(anatomy: Anatomy, draft: Draft, levels: Collection[int], unread: list[Node]) -> None:
    head = draft.node(anatomy.head)
    dropped = {row.index for level, row in anatomy.head_inputs.items() if level in levels}
    inputs = zip(anatomy.head.inputs, head.inputs, strict=True)
    draft.reconnect(head, [node for number, node in inputs if number not in dropped])

    # Nothing reads ImagePoolingAttn: it changes the text for the blocks after it, for as long as there are any.
    needed, has_later_rows = set(head.inputs), False
    for node in reversed(draft.nodes[:-1]):
        if node in needed or (node in unread and has_later_rows):
            needed.update(node.inputs)
            has_later_rows = True
        else:
            draft.delete(node)


def _unread(draft: Draft) -> list[Node]:
    return [node for node in draft.nodes if not draft.readers(node)]
