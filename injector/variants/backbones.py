"""`--backbone NAME`: a timm model in place of the backbone's stages. SPPF and the layers after it stay."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from yoloinject.catalogue.spelling import correction
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.meanings import ensure_key_is_free
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.interpreter import install_command
from yoloinject.model.backbones import TIMM, backbone_name
from yoloinject.model.document import Row
from yoloinject.model.draft import Node
from yoloinject.model.graph import Graph, stage_name
from yoloinject.model.writing import write_draft
from yoloinject.plan.states import missing_wiring
from yoloinject.probes.messages.backbone import BACKBONE, BackboneRequest, Fitted, Reason, Unfit
from yoloinject.variants.revision import Revision
from yoloinject.variants.settings import ALL_OTHERS, as_yaml, literal

PICK = "pick"
NAME = re.compile(r"\w[\w.-]*", re.ASCII)
OWN_KEYS = ("name", "strides", "legacy")  # of the row's mapping; the others go to timm
P6_STRIDE = 64
SEE_NAMES = "timm.list_models() gives every name."
OTHER = "Choose another backbone."
REFUSALS: dict[Reason, tuple[str, str]] = {
    "build": (
        "{name} cannot be built for {model}: {detail}",
        "Check its name and options, or choose another backbone.",
    ),
    "size": ("{name} does not take images of every size, as YOLO needs: {detail}", OTHER),
    "training": ("{name} cannot be trained and saved: {detail}", OTHER),
    "idle": ("{name} would never train {detail}, and that stops a training on several GPUs", OTHER),
    "model": ("the other layers of {model} do not run with the channels of {name}: {detail}", OTHER),
}
NORMALISES_FOR_CLASSIFIERS = re.compile(rb"^ *return .*Normalize\(IMAGENET_MEAN", re.MULTILINE)


@dataclass(frozen=True)
class TimmBackbone:
    name: str

    @property
    def option_names(self) -> Collection[str]:
        return ALL_OTHERS

    def apply(self, revision: Revision, settings: Mapping[str, str]) -> None:
        graph, draft = revision.graph, revision.draft
        if not NAME.fullmatch(self.name):
            raise Refusal(f"--backbone {self.name} is not the name of a timm model", f"Try resnet18. {SEE_NAMES}")
        wrapper, pick = (_class_of(graph.checkout, key) for key in (TIMM, PICK))
        _ensure_plain_images(graph)
        graph.model.document.ensure_connected()
        old = _stages(graph)
        read = _strides_read(graph, old)
        strides = sorted(set(read.values()))

        options: dict[str, Any] = {"name": self.name, "strides": strides}
        # The base counts, since a new neck may have taken away the other blocks that chose its head.
        if any(map(revision.base.sets_head_type, revision.base.rows)):
            options["legacy"] = False
        options |= {key: _value(key, text) for key, text in settings.items()}
        first = Node(wrapper, [[], options])
        picks = {
            stride: Node(pick, [index], first, comment=f"({stage_name(stride)}/{stride})")
            for index, stride in enumerate(strides)
        }
        outputs = {draft.node(graph.rows[index]): picks[stride] for index, stride in read.items()}
        draft.replace_section(draft.node(old[0]), draft.node(old[-1]), [first, *picks.values()], outputs)

        fitted = self._fit(revision)
        first.arguments = [fitted["channels"], fitted["options"]]
        if not fitted["has_weights"]:
            revision.notes.append(f"timm publishes no weights for {self.name}, so `weights --backbone` needs a file.")
        revision.warnings += [*_lost_modules(graph, old), *_lost_shortcuts(revision, fitted)]
        if fitted["has_smaller_form"]:
            revision.warnings.append(
                f"timm can merge the layers of {self.name} after training, and fuse() does not. So parameters, GFLOPs "
                "and speed are those of its training form, and may be worse than its paper's."
            )

    def _fit(self, revision: Revision) -> Fitted:
        graph = revision.graph
        request = BackboneRequest(config=replace(graph.model, document=write_draft(revision.draft)).config)
        answer = graph.ask(BACKBONE, request)
        if answer["outcome"] == "unfit":
            raise self._refusal(graph, answer)
        return answer

    def _refusal(self, graph: Graph, answer: Unfit) -> Refusal:
        if answer["reason"] == "no timm":
            install = install_command(graph.python, "timm")
            return Refusal(f"{graph.python} cannot import timm: {answer['detail']}", f"Install it with: {install}")
        if answer["reason"] == "name":
            near = _near(self.name.partition(".")[0], answer["detail"].split())
            return Refusal(f"timm has no model {self.name!r}", f"{near} {SEE_NAMES}")
        cause, cure = REFUSALS[answer["reason"]]
        return Refusal(cause.format(name=self.name, model=graph.model.name, detail=answer["detail"]), cure)


def freeze_notes(revision: Revision) -> list[str]:
    """`freeze` counts rows, and a module may add some, so this is said of the finished model."""
    name = backbone_name(revision.graph.checkout, revision.graph.model)
    if not name:
        return []
    now, before = (sum(row.section == "backbone" for row in each.rows) for each in (revision.graph, revision.base))
    was = f", where {revision.base.model.name} needs freeze={before}" if before != now else ""
    return [f"freeze=1 freezes {name}. freeze={now} freezes the whole backbone{was}."]


def _class_of(checkout: Checkout, key: str) -> str:
    ensure_key_is_free(checkout, key, f"--backbone needs the catalogue's {key}")
    if key not in checkout.records:
        raise Refusal(f"{key} is not injected in {shown(checkout.package)}", f"Run `yoloinject add {TIMM}` first.")
    if reason := missing_wiring(checkout, key):
        raise Refusal(f"{key} no longer works in {shown(checkout.package)}: {reason}", "Run `yoloinject sync` first.")
    return checkout.records[key].classes[0].name


def _ensure_plain_images(graph: Graph) -> None:
    """The backbone normalises its images, which the very first releases have done already for a classifier."""
    transforms = graph.checkout.files.read(graph.checkout.package / "yolo" / "data" / "augment.py")
    if graph.task == "classify" and NORMALISES_FOR_CLASSIFIERS.search(transforms or b""):
        raise Refusal(
            "this ultralytics normalises a classifier's images, and a timm backbone would do so again",
            "Use a newer ultralytics.",
        )


def _stages(graph: Graph) -> list[Row]:
    """Return the rows that go: the backbone's, up to SPPF or to a P6 stage, which timm's models do not have."""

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


def _value(key: str, text: str) -> Any:
    """Return a setting as plain data. The parser evaluates nothing that is inside a mapping."""
    if key in OWN_KEYS or not key.isidentifier():
        raise Refusal(f"--set {key} is no option of a timm model", "Give one of timm's, such as drop_path_rate=0.1.")
    value = as_yaml(literal(text))
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise Refusal(
            f"--set {key}={text} cannot be written in a yaml", "Give a number, a word, true, false or a list of them."
        ) from error


def _near(word: str, names: list[str]) -> str:
    """Offer the members of a family, such as mobilenetv3, or else the name that was mistyped."""
    family = [name for name in names if name.replace("_", "").startswith(re.sub("[-_]", "", word.lower()))]
    return f" Did you mean {' or '.join(family[:8])}?" if family else correction(word, names)


def _lost_modules(graph: Graph, old: list[Row]) -> list[str]:
    injected = graph.checkout.injected_classes
    lost = [row.module for row in old if row.module in injected and injected[row.module][0].key not in (TIMM, PICK)]
    return [f"{name} was in the old backbone, and goes with it." for name in dict.fromkeys(lost)]


def _lost_shortcuts(revision: Revision, fitted: Fitted) -> list[str]:
    """YOLO26's SPPF adds its input to its output only while the two have the same channels."""
    graph, nodes = revision.graph, revision.draft.nodes
    channels = {
        node: [each["channels"] for each in row["maps"]] for node, row in zip(nodes, fitted["rows"], strict=True)
    }
    warnings = []
    for node in nodes:
        if node.origin and graph.kind(node.origin) == "sppf" and graph.arguments_by_name(node.origin).get("shortcut"):
            [given], [own] = channels[node.inputs[0]], channels[node]
            if given != own:
                warnings.append(
                    f"{node.module} loses its shortcut: it now gets {given} channels and gives {own}, and adds its "
                    "input only where the two are equal."
                )
    return warnings
