"""Build a variant whose stock blocks may not suit their places. No `add` has proved them, and many have conditions."""

from yoloinject.errors import Refusal
from yoloinject.model.draft import Draft
from yoloinject.model.graph import Graph
from yoloinject.model.lookup import Model
from yoloinject.model.writing import write_draft
from yoloinject.probe_runner import ProbeFailure


def build_on_trial(graph: Graph, draft: Draft, blocks: str) -> list[str]:
    """Refuse a draft that ultralytics cannot run. Return a warning if it cannot run the base either."""
    base = graph.model
    try:
        Graph(graph.checkout, Model(base.name, write_draft(draft), base.letter), graph.python).measured  # noqa: B018
    except ProbeFailure as failure:
        try:
            graph.measured  # noqa: B018
        except ProbeFailure as earlier:
            return [f"{blocks} could not be tried, since {base.name} could not be built: {earlier.error}"]
        raise Refusal(
            f"{base.name} does not run with {blocks} there: {failure.error}",
            "Choose other layers, or other values with --set. `yoloinject layers` shows each layer's channels.",
        ) from failure
    return []
