"""The work of `yoloinject layers`: a model's rows, each with the word that picks it."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.model.document import Row
from yoloinject.model.graph import Graph, stage_name
from yoloinject.model.lookup import Model
from yoloinject.model.losses import loss_line
from yoloinject.probe_runner import ProbeFailure
from yoloinject.probes.messages.measure import MeasuredMap, MeasuredRow
from yoloinject.tables import ShownAsTable, Table
from yoloinject.variants.policy import Place, select

HEADERS = ("row", "inputs", "module", "level", "stride", "channels", "parameters", "position")


@dataclass(frozen=True)
class Layer:
    index: int
    inputs: list[int]  # -1 is the image
    module: str
    stride: float | None
    width: int | None  # its real channels; None where it gives no single map, or was not built
    parameters: int | None  # None where it was not built
    place: str  # the word for --replace and --insert, if it has one beside its number and its module
    maps: list[MeasuredMap]  # the channels and stride of each map, where it gives a list of them

    @property
    def stage(self) -> str:
        return stage_name(self.stride)


@dataclass(frozen=True)
class Layers(ShownAsTable):
    file: Path
    scale: str | None  # None for a model without `scales`
    rows: list[Layer]
    warnings: list[str]
    loss: str | None  # the yaml's line that chooses its losses, if it has one

    def table(self) -> Table:
        return Table(HEADERS, [_cells(row) for row in self.rows], right=("row", "stride", "channels", "parameters"))


def list_layers(checkout: Checkout, python: Path, *, model: Model) -> Layers:
    """Return a model's rows with stage, stride, real channels and inputs."""
    graph = Graph(checkout, model, python)
    try:
        measured, warnings = dict(enumerate(graph.measured)), []
    except ProbeFailure as failure:
        measured, warnings = {}, [f"channels are not measured, since the model could not be built: {failure.error}."]
    places = _places(graph)
    rows = [_layer(graph, row, measured.get(row.index), places.get(row.index, "")) for row in graph.rows]
    document = graph.model.document
    return Layers(document.path, graph.model.scale if document.scales else None, rows, warnings, loss_line(document))


def _layer(graph: Graph, row: Row, built: MeasuredRow | None, place: str) -> Layer:
    stride = graph.known_strides[row.index]
    if not built:
        return Layer(row.index, row.inputs, row.module, stride, None, None, place, [])
    width = built["shape"][0] if built["shape"] else None
    maps = [] if built["shape"] else built["maps"]
    return Layer(row.index, row.inputs, row.module, built["stride"] or stride, width, built["parameters"], place, maps)


def _places(graph: Graph) -> dict[int, str]:
    """Return the policy word that picks each row, asking the policy itself so that the two cannot disagree."""
    stages = [f"P{level}" for level in range(1, 8)]
    places = [*stages, *(f"{scope}:{stage}" for scope in ("neck", "down") for stage in stages)]
    words: dict[int, str] = {}
    for place in (*places, "neck:down", "up", "SPPF", "concat", "Detect"):
        with contextlib.suppress(Refusal):
            for row in select(graph, Place("replace", tuple(place.split(":")))):
                words.setdefault(row.index, place)
    return words


def _cells(row: Layer) -> tuple[object, ...]:
    inputs = ", ".join("image" if source < 0 else str(source) for source in row.inputs)
    stride = f"{row.stride:g}" if row.stride else ""
    width, parameters = ("?", "?") if row.parameters is None else (row.width or "", f"{row.parameters:,}")
    if row.maps:
        stride = ", ".join(dict.fromkeys(str(each["stride"]) for each in row.maps))
        width = ", ".join(str(each["channels"]) for each in row.maps)
    return row.index, inputs, row.module, row.stage, stride, width, parameters, row.place
