"""`--backbone`: one row that gives a list of maps replaces the backbone's stages. SPPF and the layers after it stay."""

import contextlib
import json
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import ensure_key_is_free
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.model.backbones import PICK, backbone_name
from yoloinject.model.document import Row
from yoloinject.model.draft import Node
from yoloinject.model.graph import Graph, stage_name
from yoloinject.plan.states import missing_wiring
from yoloinject.probe_runner import ProbeFailure
from yoloinject.probes.messages.backbone import BackboneRequest, Fitted
from yoloinject.variants.revision import Revision
from yoloinject.variants.settings import as_yaml, literal
from yoloinject.variants.trial_build import drafted

P6_STRIDE = 64


def put_backbone(
    revision: Revision, wrapper: str, name: str, options: dict[str, Any], fit: Callable[[BackboneRequest], Fitted]
) -> None:
    """Write the row of `wrapper`, and a Pick for each map that is read. `fit` measures the channels, or refuses."""
    graph, draft = revision.graph, revision.draft
    pick = class_of(graph.checkout, PICK)
    graph.model.document.ensure_connected()
    old = _stages(graph)
    read = _strides_read(graph, old)
    strides = sorted(set(read.values()))

    mapping: dict[str, Any] = {"name": name, "strides": strides}
    # The base counts, since a new neck may have taken away the other blocks that chose its head.
    if any(map(revision.base.sets_head_type, revision.base.rows)):
        mapping["legacy"] = False
    first = Node(wrapper, [[], mapping | options])
    picks = {
        stride: Node(pick, [index], first, comment=f"({stage_name(stride)}/{stride})")
        for index, stride in enumerate(strides)
    }
    outputs = {draft.node(graph.rows[index]): picks[stride] for index, stride in read.items()}
    draft.replace_section(draft.node(old[0]), draft.node(old[-1]), [first, *picks.values()], outputs)

    fitted = fit(BackboneRequest(config=drafted(graph, draft).model.config))
    first.arguments = [fitted["channels"], fitted["options"]]
    revision.warnings += [*_lost_modules(graph, old), *_lost_shortcuts(revision, fitted)]
    if fitted["has_smaller_form"]:
        revision.warnings.append(
            f"{name} can merge its layers after training, but fuse() does not do that. So parameters, GFLOPs and speed "
            "are those of its training form, and may be worse than its paper's."
        )


def option_value(key: str, text: str) -> Any:
    """Return a setting as plain data. The parser evaluates nothing that is inside a mapping."""
    try:
        return json.loads(json.dumps(as_yaml(literal(text)), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise Refusal(
            f"--set {key}={text} cannot be written in a yaml", "Give a number, a word, true, false or a list of them."
        ) from error


def freeze_notes(revision: Revision) -> list[str]:
    """`freeze` counts rows, and a module may add some, so this is said of the finished model."""
    name = backbone_name(revision.graph.checkout, revision.graph.model)
    if not name:
        return []
    now, before = (sum(row.section == "backbone" for row in each.rows) for each in (revision.graph, revision.base))
    was = f", where {revision.base.model.name} needs freeze={before}" if before != now else ""
    return [f"freeze=1 freezes {name}. freeze={now} freezes the whole backbone{was}."]


def class_of(checkout: Checkout, key: str) -> str:
    ensure_key_is_free(checkout, key, f"--backbone needs the catalogue's {key}")
    if key not in checkout.records:
        raise Refusal(f"{key} is not injected in {shown(checkout.package)}", f"Run `yoloinject add {key}` first.")
    if reason := missing_wiring(checkout, key):
        raise Refusal(f"{key} no longer works in {shown(checkout.package)}: {reason}", "Run `yoloinject sync` first.")
    return checkout.records[key].classes[0].name


def _stages(graph: Graph) -> list[Row]:
    """Return the rows that go: the backbone's, up to SPPF or to a P6 stage, which other backbones do not have."""

    def goes(row: Row) -> bool:
        if row.section != "backbone" or graph.kind(row) in ("sppf", "head"):
            return False
        is_pick = row.index > 0 and graph.gives_list(graph.rows[row.inputs[0]])
        return is_pick or (_stride(graph, row) or 0) < P6_STRIDE

    if rows := list(takewhile(goes, graph.rows)):
        return rows
    raise Refusal(f"{graph.model.name} has no backbone stages to replace", "Start from a model such as yolo11n.")


def _strides_read(graph: Graph, old: list[Row]) -> dict[int, int]:
    """Return the stride of each old row that the rest of the model reads, by its number."""
    strides = {}
    for reader in graph.rows[len(old) :]:
        for row in (graph.rows[source] for source in reader.inputs if source < len(old)):
            stride = _stride(graph, row) if graph.gives_one_map(row) else None
            if not stride or not stage_name(stride):
                raise Refusal(
                    f"row {reader.index} of {graph.model.name} reads row {row.index} ({row.module}), which is not "
                    "one of the backbone's levels",
                    "Start from a model such as yolo11n.",
                )
            strides[row.index] = int(stride)
    return strides


def _stride(graph: Graph, row: Row) -> float | None:
    try:
        return graph.stride(row.index)
    except Refusal as refusal:
        raise Refusal(refusal.cause, "Start from a model such as yolo11n.") from refusal


def _lost_modules(graph: Graph, old: list[Row]) -> list[str]:
    injected = graph.checkout.injected_classes
    added = [row for row in old if row.module in injected and injected[row.module][0].key != PICK]
    lost = [row.module for row in added if row.index or not backbone_name(graph.checkout, graph.model)]
    return [f"{name} was in the old backbone, so it is removed too." for name in dict.fromkeys(lost)]


def _lost_shortcuts(revision: Revision, fitted: Fitted) -> list[str]:
    """YOLO26's SPPF adds its input to its output only while the two have the same channels."""
    graph, nodes = revision.graph, revision.draft.nodes
    pools = [node for node in nodes if node.origin and graph.kind(node.origin) == "sppf"]
    adding = [node for node in pools if node.origin and graph.arguments_by_name(node.origin).get("shortcut")]
    rows = fitted["rows"]
    if adding and not rows and revision.trials.verify:
        with contextlib.suppress(ProbeFailure):  # the trial run of the finished model says why
            rows = drafted(graph, revision.draft).measured
    if not rows:
        return []
    channels = {node: [each["channels"] for each in row["maps"]] for node, row in zip(nodes, rows, strict=True)}
    warnings = []
    for node in adding:
        [given], [own] = channels[node.inputs[0]], channels[node]
        if given != own:
            warnings.append(
                f"{node.module} loses its shortcut: it now gets {given} channels and gives {own}, and adds its "
                "input only where the two are equal."
            )
    return warnings
