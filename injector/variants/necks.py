"""`--neck`: put the rows of an entry's `neck.yaml.jinja` between the backbone and the head."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.anatomy import level_of, levels_text
from yoloinject.model.document import Row
from yoloinject.model.draft import Draft, Node
from yoloinject.model.stock_blocks import STOCK, UPSAMPLERS
from yoloinject.probe_runner import ProbeFailure
from yoloinject.user_modules.words import is_path
from yoloinject.variants.head_type import KEY_NOTE, keep_head_type
from yoloinject.variants.neck_variables import NeckVariables
from yoloinject.variants.old_neck import NECK_KINDS, OldNeck
from yoloinject.variants.own_necks import load_neck
from yoloinject.variants.part_words import find_part
from yoloinject.variants.revision import Revision
from yoloinject.variants.row_templates import NewRows, RowTemplate

KEEPING_THE_HEAD = (
    "Choose a neck that keeps the base's block, such as bifpn. "
    "For a new backbone too, give --neck and --backbone with a stock model as the base."
)


def find_neck(checkout: Checkout, word: str) -> "Neck":
    """Return the neck with this key, with this name in papers, or at this path. The user's own come first."""
    is_key = word.lower() in checkout.records
    if Path(word).name != word or (is_path(word) and not is_key):
        entry = load_neck(checkout, Path(word).resolve())
        return Neck(RowTemplate(checkout, entry.key, entry.manifest, "neck", entry.path))
    key, manifest = find_part(checkout, word, "neck", lambda manifest: bool(manifest.neck))
    return Neck(RowTemplate(checkout, key, manifest, "neck"))


@dataclass(frozen=True)
class Neck:
    template: RowTemplate

    @property
    def name(self) -> str:
        return self.template.key

    @property
    def option_names(self) -> Collection[str]:
        return self.template.options

    def apply(self, revision: Revision, settings: Mapping[str, str]) -> None:
        graph, draft = revision.graph, revision.draft
        old = OldNeck(graph)
        _ensure_replaceable(old)
        block = self.template.option_values(settings).get("block", "")
        variables = NeckVariables(old, self.template, block, OldNeck(revision.base))
        inputs = {name: draft.node(row) for name, row in variables.inputs.items()}
        new = _needed(self.template.rows(inputs, old.levels, settings, **variables.values), old)
        if _has_the_same_links(draft, old, new):
            for row, node in zip(old.fusing, new.nodes, strict=True):
                draft.replace(draft.node(row), node.module, node.arguments, node.repeats)
            if not any(row.changed for row in draft.numbered()):
                raise Refusal(f"{graph.model.name} has the {self.name} neck already", "Leave out --neck.")
        else:
            _replace_rows(draft, old, new)
            revision.notes += _notes(old)
        modules, placed = [node.module for node in draft.nodes], [node.module for node in new.nodes]
        for key, value in keep_head_type(graph, modules, placed, KEEPING_THE_HEAD).items():
            draft.set_key(key, value)
            revision.notes.append(KEY_NOTE)
        revision.warnings += _lost_layers(draft, old, new)
        if not self.template.is_bundled:
            revision.commit()
            self.template.ensure_no_option_is_ignored(revision.graph, new)
        if not self.template.is_bundled and revision.trials.verify:
            _ensure_builds(revision, old, self.name, f"Correct the rows of {self.template.shown_file}.")
        elif self.template.is_bundled and _needs_building(old, variables.chosen):
            cure = "A block, or a row before the head, may need the old neck's channels. The slim neck keeps them."
            _ensure_builds(revision, old, self.name, cure)


def _ensure_replaceable(old: OldNeck) -> None:
    name = old.graph.model.name
    if row := next((row for row in old.rows if old.graph.is_a(row, {"ImagePoolingAttn"})), None):
        raise Refusal(
            f"row {row.index} of {name} ({row.module}) changes the text halfway through the neck, and a new neck has "
            "no position for it",
            "Start from the model without it: yolov8s-worldv2.",
        )
    if len(old.levels) < 2:
        cause = f"a neck joins several levels, and {name} uses only {levels_text(old.levels)}"
        raise Refusal(cause, "Start from a model such as yolo11n.")
    if missing := set(old.levels) - set(old.stages):
        cause = f"the backbone of {name} gives no {levels_text(missing)} map for the new neck to read"
        raise Refusal(cause, "Start from a model such as yolo11n, and choose its levels with --levels.")


def _needed(new: NewRows, old: OldNeck) -> NewRows:
    """Leave out the rows that serve only a level which the head does not read."""
    outputs = {level: new.outputs[level] for level in old.outputs.values()}
    needed = set(outputs.values())
    for node in reversed(new.nodes):
        if node in needed:
            needed.update(node.inputs)
    return NewRows([node for node in new.nodes if node in needed], outputs)


def _has_the_same_links(draft: Draft, old: OldNeck, new: NewRows) -> bool:
    """Tell whether the new neck only puts other layers in the old rows, which then keep their text."""
    if len(new.nodes) != len(old.fusing):
        return False
    pairs = {node: draft.node(row) for node, row in zip(new.nodes, old.fusing, strict=True)}
    same_inputs = all([pairs.get(each, each) for each in node.inputs] == was.inputs for node, was in pairs.items())
    outputs = {index: new.outputs[level] for index, level in old.outputs.items()}
    return same_inputs and all(pairs.get(node, node) is draft.nodes[index] for index, node in outputs.items())


def _replace_rows(draft: Draft, old: OldNeck, new: NewRows) -> None:
    first = draft.node([*old.rows, old.head][0])
    for node in new.nodes:
        if _repeats_one_layer(old, node):
            node.reads = draft.insert(Node(node.module, node.arguments, node.reads), "before", first)
        draft.insert(node, "before", first)
    outputs = {draft.node(old.graph.rows[index]): new.outputs[level] for index, level in old.outputs.items()}
    for row in (*old.kept, old.head):
        draft.reread(draft.node(row), outputs)
    for row in reversed(old.rows):
        if row not in old.kept:
            draft.delete(draft.node(row))


def _repeats_one_layer(old: OldNeck, node: Node) -> bool:
    """YOLOv6 repeats a Conv, and every copy gets the same input channels. So one more goes first, as in its yaml."""
    is_block = any(row.module == node.module for row in old.blocks.values())
    return is_block and node.repeats > 1 and not old.graph.checkout.parser.takes_repeats(node.module)


def _notes(old: OldNeck) -> list[str]:
    if not old.kept:
        return []
    return [f"These rows of the base stay, between the new neck and the head: {_listed(old.kept)}."]


def _lost_layers(draft: Draft, old: OldNeck, new: NewRows) -> list[str]:
    """Warn of what was in the old neck by the user's choice, and is not in the new one."""
    graph, present = old.graph, {node.module for node in new.nodes}
    staying = {node.origin.index for node in draft.nodes if node.origin and node.module == node.origin.module}
    lost = [row for row in old.rows if row.index not in staying and row.module not in present]
    warnings = []
    if chosen := [row for row in lost if row.module not in STOCK | UPSAMPLERS or graph.kind(row) not in NECK_KINDS]:
        warnings.append(
            f"these rows of the base were removed with its neck: {_listed(chosen)}. "
            "To put such a module into the new neck, use --module."
        )
    if any(graph.is_a(row, {"C2fAttn"}) for row in lost):
        warnings.append("the new neck has no C2fAttn, so only the head still reads the text.")
    return warnings


def _needs_building(old: OldNeck, chosen_block: str) -> bool:
    """Tell whether a row may be unable to work with the new channels, which only building the model can show."""
    graph, checkout = old.graph, old.graph.checkout
    blocks = [chosen_block] if chosen_block else [row.module for row in old.blocks.values()]
    modules = [*blocks, *(row.module for row in old.kept)]
    is_unknown = any(name not in STOCK and name not in checkout.injected_classes for name in modules)
    adds_maps = any(graph.joins_maps(row) for row in old.kept)
    return is_unknown or adds_maps or "A2C2f" in checkout.lineage(chosen_block)  # it takes only some channels


def _ensure_builds(revision: Revision, old: OldNeck, name: str, cure: str) -> None:
    revision.commit()
    graph = revision.graph
    try:
        graph.measured  # noqa: B018 - reading it builds the model
    except ProbeFailure as failure:
        raise Refusal(f"{graph.model.name} does not build with the {name} neck: {failure.error}", cure) from failure
    for was, index in zip(old.head.inputs, graph.rows[-1].inputs, strict=True):
        level = old.level(old.graph.rows[was])
        if level_of(graph, graph.rows[index]) != level:
            cause = f"the P{level} output of the {name} neck has stride {graph.stride(index)}, not {2**level}"
            raise Refusal(cause, cure)


def _listed(rows: list[Row]) -> str:
    return ", ".join(f"{row.index} ({row.module})" for row in rows)
