"""A model on its way from the base to the variant. Each change starts from a model that can be read as any other."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Protocol

from yoloinject.model.draft import Draft, NumberedRow
from yoloinject.model.graph import Graph
from yoloinject.model.writing import write_draft
from yoloinject.variants.trial_build import TrialRuns


class Revision:
    def __init__(self, base: Graph, trials: TrialRuns | None = None) -> None:
        self.base = base
        self.trials = trials or TrialRuns(verify=False)
        self.graph = base  # the model as the last commit left it
        self.draft = self._new_draft()
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.earlier_backbone: list[object] = []  # the arguments of row 0, where a variant's steps are taken again
        self.superseded: list[str] = []  # whole parts of earlier steps, in whose place a later step put others
        self.rows: list[NumberedRow] = self.draft.numbered()  # those of `graph`, each with its origin in the base

    def commit(self) -> None:
        """Write the draft. Rows of the old `graph` and nodes of the old `draft` mean nothing afterwards."""
        document = write_draft(self.draft)
        self.rows = [self._since_base(row) for row in self.draft.numbered()]
        if document.data != self.graph.model.document.data:
            self.graph = Graph(self.base.checkout, replace(self.base.model, document=document), self.base.python)
        self.draft = self._new_draft()

    @property
    def new_family(self) -> str:
        """Return the word that the file's name needs, if the model has become one of another kind, such as RT-DETR."""
        old, new = (graph.head(graph.rows[-1]) for graph in (self.base, self.graph))
        return new.family if new and new != old else ""

    def _since_base(self, row: NumberedRow) -> NumberedRow:
        """To the draft, a row of an earlier commit is an old one. Give it back its origin, or the side it went on."""
        if not row.origin:
            return row
        earlier = self.rows[row.origin.index]
        return replace(row, origin=earlier.origin, side=earlier.side)

    def _new_draft(self) -> Draft:
        model = self.graph.model
        draft = Draft(model.document)
        draft.first_scale = model.scale if model.document.scales else ""
        return draft


class WholePart(Protocol):
    """Levels, a neck, a backbone or a head, as a request names it."""

    @property
    def name(self) -> str:
        """Return its word in the file's name and in `--set KEY.NAME`."""

    @property
    def option_names(self) -> Collection[str]: ...

    def apply(self, revision: Revision, settings: Mapping[str, str]) -> None:
        """Change the draft, which the caller then commits. `settings` are this part's own, as they were typed."""
