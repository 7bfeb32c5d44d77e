"""From a model and its measured shapes to the words in its boxes."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from yoloinject.catalogue.losses import loss_pages
from yoloinject.console import printable
from yoloinject.figures.diagram.definitions import class_count, repeats_in
from yoloinject.figures.diagram.head_rows import head_rows
from yoloinject.figures.diagram.network import IMAGE, Network, Node, Part
from yoloinject.model.backbones import backbone_name
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model
from yoloinject.model.spelling import bare
from yoloinject.modules.loss.options import KEY, OWN
from yoloinject.probes.messages.shapes import ModelShapes, RowOutput
from yoloinject.slots._rows import Kind

LOSS_TERMS = {"box": "Box loss", "cls": "Class loss"}


def describe(graph: Graph, measured: ModelShapes) -> Network:
    image = measured["image"]
    nodes = {IMAGE: Node(IMAGE, "Backbone", "image", "Image", (_spelt(image),), inputs=(), strides=(1,))}
    in_head = head_rows(graph)
    for row, output in zip(graph.rows, measured["rows"], strict=True):
        part: Part = "Head" if row.index in in_head else "Neck" if row.section == "head" else "Backbone"
        is_head = graph.kind(row) == "head"
        read = {stride for source in row.inputs for stride in nodes[source].strides}
        given = {
            _stride(image[1] / max(shape[1], 1), graph.known_strides[row.index])
            for shape in output["shapes"]
            if len(shape) == 3
        }
        nodes[row.index] = Node(
            row.index,
            part,
            _kind(graph, row, output),
            _title(graph.model, row),
            (*_contents(graph, row), *_shape_lines(output, is_head)),
            inputs=tuple(row.inputs),
            # A row that gives no map, such as one that gives text features, stands at its finest input.
            strides=tuple(sorted(read if is_head else given or {min(read)})),
            gives_list=output["is_list"],
        )
    losses = tuple(_losses(graph.model.config.get(KEY)))
    return Network(printable(graph.model.name), nodes, losses=losses, classes=class_count(graph))


def _kind(graph: Graph, row: Row, output: RowOutput) -> Kind:
    kind = graph.kind(row)
    return "concat" if kind == "other" and len(row.inputs) > 1 and not output["is_list"] else kind


def _stride(measured: float, known: float | None) -> float:
    """Return a power of two, so that a padded map stays at its level."""
    exponent = math.log2(measured)
    if known and not exponent.is_integer():
        exponent = math.log2(known)
    return float(2 ** round(exponent))


def _title(model: Model, row: Row) -> str:
    name = printable(row.module.removeprefix("nn."))
    repeats = repeats_in(model, row)
    return f"{name} ×{repeats}" if repeats > 1 else name


def _contents(graph: Graph, row: Row) -> Iterator[str]:
    """Name what a row holds, where its module's name does not."""
    if row.index == 0 and (name := backbone_name(graph.checkout, graph.model)) and name != row.module:
        yield printable(name)
    if row.module == "TorchVision" and len(row.arguments) > 1:
        yield printable(str(row.arguments[1]))
    if row.inner_key:
        yield f"with {printable(row.inner_key)}"


def _shape_lines(output: RowOutput, is_head: bool) -> list[str]:
    shapes = output["shapes"]
    sizes = {tuple(shape[1:]) for shape in shapes}
    if len(shapes) > 1 and len(sizes) == 1 and all(shapes) and not is_head:  # as CBLinear, which splits one map
        whole = [sum(shape[0] for shape in shapes), *shapes[0][1:]]
        return [_spelt(whole), f"in {len(shapes)} parts"]
    return [_spelt(shape) for shape in shapes if shape]


def _spelt(shape: list[int]) -> str:
    return "×".join(map(str, shape))


def _losses(chosen: object) -> Iterator[str]:
    """Give each loss its name in papers, with the options that the yaml sets."""
    if not isinstance(chosen, dict):
        return
    for term, choice in chosen.items():
        options: Mapping[str, Any] = choice if isinstance(choice, dict) else {"name": choice}
        page = loss_pages().losses.get(str(options.get("name")))
        written = str(options.get(OWN) or options.get("name"))  # the user's own is KEY.FUNCTION
        name = page.title if page else written.rpartition(".")[2]
        settings = ", ".join(f"{key}={bare(value)}" for key, value in options.items() if key not in ("name", OWN))
        line = f"{LOSS_TERMS.get(term, term)}: {name}"
        yield printable(f"{line} ({settings})" if settings else line)
