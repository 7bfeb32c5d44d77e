"""The table that papers print: a check mark for each step, then the scores, the costs and the differences."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from yoloinject.study.layout import Layout, Row
from yoloinject.study.welch import Difference

BASELINE, PREVIOUS, WHOLE = "baseline", "row before", "all steps"
SAME_MODEL = Difference(0.0, None, None, "same model")


@dataclass(frozen=True)
class PaperRow:
    label: str
    model: str | None
    steps: tuple[str, ...] | None
    differences: Mapping[str, Difference]  # in the headline score, by what the row is compared with


def references(layout: Layout) -> list[str]:
    """Return what the rows are compared with."""
    return [BASELINE, PREVIOUS, WHOLE] if layout.whole else [BASELINE, PREVIOUS]


def paper_rows(layout: Layout, compared: Callable[[str, str], Difference | None]) -> list[PaperRow]:
    """`compared` gives one model's score minus another's, if both have one."""
    rows, above = [], list[Row]()  # the rows above that could be built
    for row in layout.rows:
        others = {BASELINE: above[0], PREVIOUS: above[-1]} if above else {}
        if layout.whole and layout.whole in above:
            others[WHOLE] = layout.whole
        differences = {}
        for reference, other in others.items():
            if row.model == other.model:
                differences[reference] = SAME_MODEL
            elif row.model and other.model and (found := compared(row.model, other.model)):
                differences[reference] = found
        rows.append(PaperRow(row.label, row.model, row.steps, differences))
        if row.model:
            above.append(row)
    return rows
