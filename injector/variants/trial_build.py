"""Build and run a variant that may not work: one with a class of the user's, or with a demanding stock block."""

from collections.abc import Sequence
from dataclasses import replace

from yoloinject.errors import Refusal
from yoloinject.model.draft import Draft
from yoloinject.model.graph import Graph
from yoloinject.model.writing import write_draft
from yoloinject.probe_runner import ProbeFailure
from yoloinject.probes.messages.trial_run import TRIAL_RUN, USUAL_SIZE, Candidate, Ran, TrialRunRequest

BUILDING_SIZE = 256  # of the image with which ultralytics finds a new model's strides
ANYWAY = "To write the yaml without a trial run, add --no-verify."
CORRECT_IT = f"Correct the class and add it again, or give other values with --set. {ANYWAY}"


class TrialRuns:
    """It remembers each outcome, since a trial run takes seconds. Without `verify`, none of the user's code runs."""

    def __init__(self, *, verify: bool) -> None:
        self.verify = verify
        self._outcomes: dict[str, Ran] = {}

    def is_due(self, graph: Graph, *, has_stock_block: bool = False) -> bool:
        return self.verify if own_classes(graph) else has_stock_block

    def outcome(self, graph: Graph) -> Ran:
        self.first_that_runs([graph])
        return self._outcomes[graph.model.digest]

    def first_that_runs(self, graphs: Sequence[Graph]) -> Graph | None:
        """All are tried in one process."""
        for position, graph in enumerate(graphs):
            if graph.model.digest not in self._outcomes:
                self._run(graphs[position:])
            if not self._outcomes[graph.model.digest].get("error"):
                return graph
        return None

    def _run(self, graphs: Sequence[Graph]) -> None:
        new = {graph.model.digest: graph for graph in graphs if graph.model.digest not in self._outcomes}
        candidates = [
            Candidate(config=each.model.config, strides=_strides(each), validates_on_rectangles=each.task != "classify")
            for each in new.values()
        ]
        try:
            answers = graphs[0].ask(TRIAL_RUN, TrialRunRequest(candidates=candidates))
        except ProbeFailure as failure:
            if own_classes(graphs[0]):
                cure = f"Fix that, or choose another Python with --python. {ANYWAY}"
                raise Refusal(failure.cause, cure) from failure
            answers = [Ran(error=failure.error, row=None, built=False)] * len(new)
        self._outcomes.update(zip(new, answers, strict=False))

    def ensure_it_runs(self, graph: Graph) -> list[str]:
        """Refuse a finished model that has a class of the user's and does not run. Return notes."""
        if not self.is_due(graph):
            return []
        ran = self.outcome(graph)
        if "error" in ran:
            raise Refusal(f"the new model does not run: {self.failure(graph)}", CORRECT_IT)
        return [f"This model needs images of at least {ran['least_size']} pixels."] if ran["least_size"] else []

    def failure(self, graph: Graph) -> str:
        ran = self.outcome(graph)
        if ran["row"] is None:
            return ran["error"]
        row, stride = graph.rows[ran["row"]], graph.known_strides[graph.rows[ran["row"]].inputs[0]]
        injected = graph.checkout.injected_classes.get(row.module)
        least = max(each.least_size or 0 for each in injected[0].classes) if injected else 0
        if not ran["built"] and stride and least > BUILDING_SIZE / stride:
            return (
                f"row {row.index} ({row.module}) needs a map of at least {least} pixels. ultralytics tries each new "
                f"model on an image of {BUILDING_SIZE} pixels, and the map there is only {BUILDING_SIZE / stride:.0f}"
            )
        if "rectangle" in ran:
            return (
                f"row {row.index} ({row.module}) runs at {USUAL_SIZE} pixels, but validation also uses sizes such as "
                f"{ran['rectangle'][0]}x{ran['rectangle'][1]}, and there it fails: {ran['error']}"
            )
        size = USUAL_SIZE if ran["built"] else BUILDING_SIZE
        return f"row {row.index} ({row.module}) fails on an image of {size} pixels: {ran['error']}"


def own_classes(graph: Graph) -> list[str]:
    """Return the modules of a model's rows that run code of the user's."""
    own = {key for key, record in graph.checkout.records.items() if record.manifest}
    keys = {name: record.key for name, (record, _) in graph.checkout.injected_classes.items()}
    return list(dict.fromkeys(row.module for row in graph.rows if own & {keys.get(row.module), row.inner_key}))


def drafted(graph: Graph, draft: Draft) -> Graph:
    return Graph(graph.checkout, replace(graph.model, document=write_draft(draft)), graph.python)


def _strides(graph: Graph) -> list[float | None]:
    """A class that ignores its stride can still run, and then every later level has the wrong size."""
    own = own_classes(graph)
    return [graph.known_strides[row.index] if row.module in own else None for row in graph.rows]
