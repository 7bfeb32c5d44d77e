"""What a neck's template is told about the base. docs/parts.md lists these names, and users' templates rely on them."""

from dataclasses import dataclass
from fractions import Fraction

from yoloinject.catalogue.names import resolve
from yoloinject.catalogue.spelling import correction, plain
from yoloinject.errors import Refusal
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.spelling import arguments_text, bare
from yoloinject.model.stock_blocks import PAST_THE_STAGE
from yoloinject.variants.levels.copying import scaled_arguments, written_channels
from yoloinject.variants.old_neck import OldNeck
from yoloinject.variants.row_templates import RowTemplate


@dataclass(frozen=True)
class OldRow:
    """A row of the old neck, for a template that keeps its links."""

    name: str
    reads: str  # its `from`, by names
    repeats: int
    module: str
    arguments: str  # as yaml
    kind: str  # "block" or "conv" for a row that has `channels` and may be replaced, and else "other"
    channels: int | None
    kernel: object
    stride: int
    linear: bool  # it has no activation


class NeckVariables:
    def __init__(self, old: OldNeck, template: RowTemplate, block: str, base: OldNeck) -> None:
        """`block` is the word after `--set block=`, or nothing. `base` is the neck before any level was added."""
        self.old, self.graph = old, old.graph
        self.chosen = _block_named(self.graph, template, block) if block else ""
        self.channels = {level: _channels(old, level) for level in old.levels}
        finest = min(base.head_inputs)
        if old.levels[0] < finest and finest in self.channels:  # a finer level may have given this one more channels
            self.channels[finest] = _channels(base, finest)

    @property
    def inputs(self) -> dict[str, Row]:
        """Return the rows that a template may read, by their names."""
        old = self.old
        top = old.stages[old.levels[-1]]
        path = old.leading_to([top], among=old.before)
        pool = next((row for row in path if self.graph.kind(row) == "sppf"), None)
        before_pool = self.graph.rows[pool.inputs[0]] if pool else top
        others = {source for row in old.fusing for source in row.inputs if source < len(old.before)}
        others -= {row.index for row in old.stages.values()}
        return {
            **{f"B{level}": row for level, row in old.stages.items()},
            "before_SPPF": before_pool if old.level(before_pool) == old.levels[-1] else top,
            **{self._name(index): self.graph.rows[index] for index in others},
        }

    @property
    def values(self) -> dict[str, object]:
        old = self.old
        outputs = {level: self._name(index) for index, level in old.outputs.items()}
        return {
            "backbone_levels": list(old.stages),
            "channels": self.channels,
            "W": self.channels.get(3, self.channels[old.levels[0]]),
            "block": self.block,
            "old_neck": [self._old_row(row) for row in old.fusing],
            "old_outputs": {level: outputs.get(level, f"B{level}") for level in old.levels},
        }

    def block(self, level: int, channels: int) -> str:
        """Return a row's last three fields: the base's block for this level, with these channels."""
        row = _nearest_block(self.old, level)
        if self.chosen:
            return f"{row.repeats if row else 1}, {bare(self.chosen)}, [{channels}]"
        if not row:
            raise Refusal(
                f"the neck of {self.graph.model.name} has no block for the new one to use",
                "Choose one, as in --set block=C2f.",
            )
        _, *others = scaled_arguments(self.graph, row, Fraction(channels, row.arguments[0]))
        return f"{row.repeats}, {bare(row.module)}, {arguments_text([channels, *others])}"

    def _name(self, index: int) -> str:
        return next((f"B{level}" for level, row in self.old.stages.items() if row.index == index), f"row{index}")

    def _old_row(self, row: Row) -> OldRow:
        names = ", ".join(self._name(source) for source in row.inputs)
        channels = written_channels(self.graph, row)
        named, stride = self.graph.arguments_by_name(row), int(self.graph.factor(row) or 1)
        return OldRow(
            name=self._name(row.index),
            reads=f"[{names}]" if isinstance(row.sources, list) else names,
            repeats=row.repeats,
            module=bare(row.module),
            arguments=arguments_text(row.arguments),
            kind=self._kind(row) if channels else "other",
            channels=channels,
            kernel=named.get("k", 3),
            stride=stride,
            linear=named.get("act") is False,
        )

    def _kind(self, row: Row) -> str:
        """A convolution that the user chose stays, and so does one whose padding is not the usual."""
        graph, kind = self.graph, self.graph.kind(row)
        if kind in ("block", "unit") and graph.factor(row) == 1:
            return "block"
        if kind == "conv" and graph.factor(row) and row.module not in graph.checkout.injected_classes:
            named = graph.arguments_by_name(row)
            kernel = named.get("k", 3)
            if isinstance(kernel, int) and kernel % 2 == 1 and named.get("p") in (None, kernel // 2):
                return "conv"
        return "other"


def _nearest_block(old: OldNeck, level: int) -> Row | None:
    blocks = old.blocks
    return blocks[min(blocks, key=lambda each: abs(each - level))] if blocks else None


def _channels(old: OldNeck, level: int) -> int:
    """A level that the head does not read takes the backbone's channels, or else those of the nearest block."""
    for row in (old.blocks.get(level), old.stages[level], _nearest_block(old, level)):
        if row and (channels := written_channels(old.graph, row)):
            return channels
    raise Refusal(
        f"no row of {old.graph.model.name} states how many channels P{level} has",
        "Start from a model whose neck has a block at each level, such as yolo11n.",
    )


def _block_named(graph: Graph, template: RowTemplate, word: str) -> str:
    """Return the class that `--set block=` means: one that takes channels and repeats, and needs nothing more."""
    checkout = graph.checkout
    own = [name for name in template.manifest.class_names if plain(name) == plain(word)]
    word = template.class_name(own[0]) if own else word
    scaled = sorted(checkout.parser.main.width_test.members.ever)
    blocks = [name for name in scaled if _is_plain_block(graph, name)]
    if found := [name for name in blocks if name == word] or [name for name in blocks if plain(name) == plain(word)]:
        return found[0]
    name = resolve(word)
    if name and name.class_name in name.entry.manifest.class_names and name.entry.key not in checkout.records:
        key = name.entry.key
        raise Refusal(f"--set block={word}: {key} is not injected", f"Run `yoloinject add {key}` first.")
    raise Refusal(
        f"--set block={word}: this checkout has no such block that needs only channels and repeats",
        correction(word, blocks) or "Choose one such as C2f, C3 or RepC3.",
    )


def _is_plain_block(graph: Graph, name: str) -> bool:
    checkout = graph.checkout
    if not checkout.parser.takes_repeats(name):
        return False
    injected = checkout.injected_classes.get(name)
    lineage = {*checkout.lineage(name), *(checkout.lineage(injected[1].parent) if injected else ())}
    # C2PSA and its like need as many input channels as they give, and C2fAttn needs a text.
    if lineage & {*PAST_THE_STAGE, "C2fAttn"}:
        return False
    return all(parameter.default is not None for parameter in graph.parameters(name)[1:])
