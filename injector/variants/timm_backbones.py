"""`--backbone resnet18`: a timm model as the backbone."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from yoloinject.catalogue.spelling import correction
from yoloinject.errors import Refusal
from yoloinject.interpreter import install_command
from yoloinject.model.backbones import TIMM
from yoloinject.model.graph import Graph
from yoloinject.probes.messages.backbone import BACKBONE, BackboneRequest, Fitted, Reason, Unfit
from yoloinject.variants.backbones import class_of, option_value, put_backbone
from yoloinject.variants.revision import Revision
from yoloinject.variants.settings import ALL_OTHERS

NAME = re.compile(r"\w[\w.-]*", re.ASCII)
OWN_KEYS = ("name", "strides", "legacy")  # of the row's mapping; the others go to timm
SEE_NAMES = "timm.list_models() gives every name."
OTHER = "Choose another backbone."
REFUSALS: dict[Reason, tuple[str, str]] = {
    "build": (
        "{name} cannot be built for {model}: {detail}",
        "Check its name and options, or choose another backbone.",
    ),
    "size": ("{name} does not take images of every size, as YOLO needs: {detail}", OTHER),
    "training": ("{name} cannot be trained and saved: {detail}", OTHER),
    "idle": ("in {name}, {detail}, get no gradient, which can stop a training on several GPUs", OTHER),
    "model": ("the other layers of {model} do not run with the channels of {name}: {detail}", OTHER),
}
NORMALISES_FOR_CLASSIFIERS = re.compile(rb"^ *return .*Normalize\(IMAGENET_MEAN", re.MULTILINE)


@dataclass(frozen=True)
class TimmBackbone:
    name: str
    word: str  # as it was typed, which a recipe keeps

    @property
    def option_names(self) -> Collection[str]:
        return ALL_OTHERS

    def apply(self, revision: Revision, settings: Mapping[str, str]) -> None:
        if not NAME.fullmatch(self.name):
            raise Refusal(f"--backbone {self.name} is not the name of a timm model", f"Try resnet18. {SEE_NAMES}")
        wrapper = class_of(revision.graph.checkout, TIMM)
        _ensure_plain_images(revision.graph)
        if key := next((key for key in settings if key in OWN_KEYS or not key.isidentifier()), None):
            raise Refusal(
                f"--set {key} is not an option of a timm model", "Give one of timm's, such as drop_path_rate=0.1."
            )
        options = {key: option_value(key, text) for key, text in settings.items()}
        put_backbone(revision, wrapper, self.name, options, lambda request: self._fit(revision, request))

    def _fit(self, revision: Revision, request: BackboneRequest) -> Fitted:
        answer = revision.graph.ask(BACKBONE, request)
        if answer["outcome"] == "unfit":
            raise self._refusal(revision.graph, answer)
        if not answer["has_weights"]:
            revision.notes.append(f"timm publishes no weights for {self.name}, so `weights --backbone` needs a file.")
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


def _ensure_plain_images(graph: Graph) -> None:
    """The backbone normalises its images, which the very first releases have done already for a classifier."""
    transforms = graph.checkout.files.read(graph.checkout.package / "yolo" / "data" / "augment.py")
    if graph.task == "classify" and NORMALISES_FOR_CLASSIFIERS.search(transforms or b""):
        raise Refusal(
            "this ultralytics normalises a classifier's images, and a timm backbone would do so again",
            "Use a newer ultralytics.",
        )


def _near(word: str, names: list[str]) -> str:
    """Offer the members of a family, such as mobilenetv3, or else the name that was mistyped."""
    family = [name for name in names if name.replace("_", "").startswith(re.sub("[-_]", "", word.lower()))]
    return f" Did you mean {' or '.join(family[:8])}?" if family else correction(word, names)
