"""Build and run some models in one process, and describe each of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.figures.diagram.describing import describe
from yoloinject.figures.diagram.marks import marked
from yoloinject.figures.diagram.network import Network
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model
from yoloinject.probe_runner import run_probe
from yoloinject.probes.messages.shapes import SHAPES, ModelShapes, ShapesRequest

MOST_ROWS = 200


@dataclass(frozen=True)
class Subject:
    model: Model
    checkpoint: Path | None = None  # the file that holds it, if it is no yaml


@dataclass(frozen=True)
class Measured:
    graph: Graph
    shapes: ModelShapes

    @property
    def error(self) -> str | None:
        """Say why there is nothing to draw, if that is so."""
        rows = self.graph.rows
        if self.shapes["error"]:
            return self.shapes["error"]
        if len(self.shapes["rows"]) != len(rows) or any(row.stray_inputs for row in rows):
            return "its layers do not have the numbers of its yaml's rows"
        return None

    def network(self, base: "Measured | None" = None) -> Network:
        if len(self.graph.rows) > MOST_ROWS:
            cause = f"{self.graph.model.name} has {len(self.graph.rows)} rows, and a diagram can show only {MOST_ROWS}"
            raise Refusal(cause, "`yoloinject layers` lists them all.")
        network = describe(self.graph, self.shapes)
        return marked(network, self.graph, base.network(), base.graph) if base else network


def measure(checkout: Checkout, python: Path, subjects: Sequence[Subject], size: int) -> list[Measured]:
    request = ShapesRequest(models=[], size=size)
    for subject in subjects:
        checkpoint = str(subject.checkpoint.absolute()) if subject.checkpoint else None
        request["models"].append({"config": subject.model.config, "checkpoint": checkpoint})
    answers = run_probe(SHAPES, request, checkout.package, python)
    return [
        Measured(Graph(checkout, subject.model, python), shapes)
        for subject, shapes in zip(subjects, answers, strict=True)
    ]
