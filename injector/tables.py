"""A result as a table: text in a terminal, HTML in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    right: Collection[str] = ()  # the columns to align as numbers

    def __str__(self) -> str:
        return self._render("simple")

    def _repr_html_(self) -> str:
        return self._render("html")  # tabulate escapes every cell

    def _render(self, form: str) -> str:
        from tabulate import tabulate

        # tabulate 0.9 cannot align a table with no rows.
        alignment = ["right" if header in self.right else "left" for header in self.headers] if self.rows else None
        return str(tabulate(self.rows, self.headers, tablefmt=form, disable_numparse=True, colalign=alignment))


class ShownAsTable(ABC):
    """A result that a notebook shows as a table."""

    @abstractmethod
    def table(self) -> Table: ...

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()
