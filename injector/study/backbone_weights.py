"""Pretrained weights for the new backbones of a study. Either every model's backbone is pretrained, or none is."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.backbones import backbone_name, has_own_backbone
from yoloinject.model.graph import Graph
from yoloinject.progress import Progress
from yoloinject.study.design import Design
from yoloinject.study.initial_weights import InitialWeights
from yoloinject.weights.backbones import backbone_file

DOWNLOAD = "download"
OPTION = "--backbone-weights"


def backbone_files(
    design: Design, checkout: Checkout, python: Path, scratch: Path, progress: Progress
) -> dict[str, Path]:
    """Return the file of each model that has a new backbone, if the study asks for their weights."""
    if not design.backbone_weights:
        return {}
    backbones = {name: backbone_name(checkout, model) for name, model in design.models.items()}
    stock = [name for name, backbone in backbones.items() if not backbone]
    if len(stock) == len(backbones):
        raise Refusal(
            f"{OPTION} is for backbones from timm or from your own file, and no model has one", "Leave it out."
        )
    if stock and not design.weights:
        raise Refusal(
            f"the new backbones would be pretrained, and {stock[0]} would start from scratch",
            f"Give the baseline's pretrained weights too, as in --from yolo11n.pt, or leave {OPTION} out.",
        )
    users = {backbone: name for name, backbone in backbones.items() if backbone}
    files = {}
    for number, (backbone, named) in enumerate(named_files(design.backbone_weights, list(users)).items()):
        folder = scratch / f"backbone-{number}"
        folder.mkdir()
        try:
            files[backbone] = backbone_file(checkout, python, design.models[users[backbone]], named, folder, progress)
        except Refusal as refusal:
            cure = f"Give a file with {OPTION} {backbone}=FILE. Or compare from scratch: leave out --from and {OPTION}."
            raise Refusal(refusal.cause, cure) from refusal
    return {name: files[backbone] for name, backbone in backbones.items() if backbone}


def named_files(words: Sequence[str], backbones: Sequence[str]) -> dict[str, Path | None]:
    """Read `download`, `FILE` and `NAME=FILE`. None stands for a download."""
    files: dict[str, Path | None] = dict.fromkeys(backbones) if DOWNLOAD in words else {}
    for word in words:
        backbone, _, file = word.partition("=")
        if backbone in backbones:
            files[backbone] = Path(file)
        elif word != DOWNLOAD and len(backbones) == 1:
            files[backbones[0]] = Path(word)
        elif word != DOWNLOAD:
            raise Refusal(
                f"{OPTION} {word} does not say which backbone these weights are for",
                f"Write NAME=FILE, where NAME is {' or '.join(backbones)}.",
            )
    if missing := [backbone for backbone in backbones if backbone not in files]:
        raise Refusal(
            f"no weights are given for {missing[0]}", f"Add {OPTION} {missing[0]}=FILE, or {OPTION} {DOWNLOAD}."
        )
    return files


def require_pretrained(design: Design, weights: Mapping[str, InitialWeights], checkout: Checkout, python: Path) -> None:
    """Refuse a new backbone that would start from scratch, while the other models start from `--from`."""
    for name, each in weights.items():
        model = design.models[name]
        graph = Graph(checkout, model, python)
        first = each.transfer.rows[0]
        if graph.gives_list(graph.rows[0]) and len(first.new) > len(first.arrived):
            cure = "Leave out --from, so that every model starts from scratch."
            if has_own_backbone(checkout, model):
                cure += f" Or give the backbone's weights with {OPTION} FILE."
            elif backbone_name(checkout, model):
                cure += f" Or add {OPTION} {DOWNLOAD} for timm's pretrained weights, or {OPTION} FILE."
            raise Refusal(
                f"{design.weights} has no weights for the backbone of {name}, which would start untrained", cure
            )
