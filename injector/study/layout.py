"""The rows of a study's first table, and the steps that each row has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    label: str
    model: str | None  # whose runs it shows; None if it cannot be built. Rows that are the same model share one
    steps: tuple[str, ...] | None = None  # None for a yaml of which nothing is known


@dataclass(frozen=True)
class Layout:
    rows: Sequence[Row]  # the baseline's comes first
    steps: Sequence[str] = ()  # the columns of check marks
    whole: Row | None = None  # the row from which each later one leaves a step out

    @classmethod
    def of(cls, models: Iterable[str]) -> "Layout":
        return cls([Row(name, name) for name in models])

    @property
    def labels(self) -> dict[str, str]:
        """Return each model's name, with the label of its first row."""
        labels: dict[str, str] = {}
        for row in self.rows:
            if row.model:
                labels.setdefault(row.model, row.label)
        return labels
