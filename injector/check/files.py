"""What ultralytics makes of the file's name: the file that it opens, the scale, and the kind of model."""

from collections.abc import Iterator
from pathlib import Path

from yoloinject.check.findings import Finding, at
from yoloinject.console import shown
from yoloinject.model.document import line_of
from yoloinject.model.file_names import Loader
from yoloinject.model.graph import Graph
from yoloinject.model.heads import FAMILIES
from yoloinject.model.lookup import Model
from yoloinject.probes.messages.trials import LoadedByName
from yoloinject.variants.naming import default_name


def name_findings(graph: Graph, named: Path) -> Iterator[Finding]:
    loader, model = graph.loader, graph.model
    opened = loader.opens(named)
    if not opened or not opened.samefile(model.document.path):
        cause = f"given model={named}, this ultralytics loads {shown(opened) if opened else 'nothing'}, not this file"
        stripped = loader.without_letter(named)
        cure = f"It looks for {stripped}: give the file that name, and keep asking for {named.name}"
        yield Finding("file", cause, "Rename one of the two files" if opened else cure)
    yield from _scale(loader, model)
    yield from _family(loader, graph, named)


def loader_findings(model: Model, named: Path, loaded: LoadedByName) -> Iterator[Finding]:
    """Hold what was read from the checkout's source against what its loader really did."""
    cure = "Rename the file, or fix yaml_model_load in nn/tasks.py"
    if loaded["error"]:
        yield Finding("file", f"given model={named}, ultralytics' loader raises {loaded['error']}", cure)
    elif loaded["rows"] != [row[:3] for row in model.config["backbone"] + model.config["head"]]:
        yield Finding("file", f"given model={named}, ultralytics' loader returns other rows than this file's", cure)
    elif model.document.scales and loaded["scale"] and loaded["scale"] != model.scale:
        yield Finding("file", f"ultralytics' loader picks scale {loaded['scale']}, not {model.scale}", cure)


def _scale(loader: Loader, model: Model) -> Iterator[Finding]:
    document = model.document
    scale_is_chosen = document.config.get("scale") or model.letter or model.base or document.path in loader.yamls
    if ignored := model.ignored_scale:
        yield Finding("scale", ignored.cause, ignored.cure.rstrip("."), line=line_of(document.nodes["scale"]))
    elif len(document.scales) > 1 and not scale_is_chosen:
        cause = f"the file's name gives no scale, so ultralytics builds the first one, {model.scale}"
        example = default_name(loader, Model("yolo11", document, ""), ["mine"])
        cure = f"To choose, put the letter in the name, as in {example}"
        yield Finding("scale", cause, cure, line=line_of(document.nodes["scales"]), warning=True)


def _family(loader: Loader, graph: Graph, named: Path) -> Iterator[Finding]:
    row, words = graph.rows[-1], loader.family_words(named)
    head = graph.head(row)
    family = head.family if head else ""
    for word in sorted(words - {family}):
        is_pasted_head = word.strip("-") in row.module.lower()
        if (word in FAMILIES or "sam" in word or "nas" in word) and not is_pasted_head:
            cause = f"`yolo` picks another kind of model for a file with {word!r} in its name"
            yield at(row, "head", cause, "Rename the file")
    if loader.goes_by(family) and family not in words:
        cause = f"this head needs its own model class, which `yolo` picks only by {family!r} in the file's name"
        yield at(row, "head", cause, "Put that in the name, or load the file with that class", warning=True)
