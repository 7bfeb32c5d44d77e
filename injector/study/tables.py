"""A summary as tables and notes of plain text, which each format then escapes in its own way."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from yoloinject.console import printable
from yoloinject.study.measures import Measure
from yoloinject.study.paper import SAME_MODEL, PaperRow, references
from yoloinject.study.summary import ModelResult, Score, Summary
from yoloinject.study.welch import INCONCLUSIVE, Difference

ABSENT = "n/a"
TICK = "✓"

Column = Literal["name", "step", "number", "difference", "verdict"]


@dataclass(frozen=True)
class ReportTable:
    title: str
    headers: list[str]
    rows: list[list[str]]
    columns: list[Column]
    caption: str = ""


def alarm(summary: Summary) -> str:
    """Say what makes every table meaningless, if anything does."""
    if not summary.not_learnt:
        return ""
    measure = summary.headline
    best = max(result.scores[measure].mean for result in summary.results if result.runs)
    level = "no better than a guess" if summary.settings.task == "classify" else "near zero"
    pretrained = "" if summary.pretrained else " start from pretrained weights with --from,"
    return (
        f"The models have not learned: the best {measure.label} is {best:.2f}%, which is {level}. The differences "
        f"mean nothing. In a new study, train for more epochs,{pretrained} or check the labels."
    )


def paper(summary: Summary, tick: str = TICK) -> ReportTable:
    steps, compared_with = summary.layout.steps, references(summary.layout)
    figures = list(summary.figures(summary.rows[0]))
    rows = [
        [
            printable(row.label),
            *(mark(row, step, tick) for step in steps),
            *(_figure(header, value) for header, value in summary.figures(row).items()),
            *(_difference(row.differences.get(reference)) for reference in compared_with),
        ]
        for row in summary.rows
    ]
    headers = ["Model", *map(printable, steps), *figures, *(f"vs {reference}" for reference in compared_with)]
    columns: list[Column] = ["name"]
    columns += ["step"] * len(steps)
    columns += ["number"] * len(figures)
    columns += ["difference"] * len(compared_with)
    title = f"{'Ablation' if steps else 'Comparison'} on the {summary.split} split"
    return ReportTable(title, headers, rows, columns, " ".join(_caption(summary)))


def _caption(summary: Summary) -> Iterator[str]:
    """A table goes into a paper without the notes, so its caption must be true alone."""
    differences = f"Differences are in {summary.headline.label}"
    if summary.seeds > 1:
        yield f"Scores are percentages, means over {summary.seeds} seeds. {differences}, with 95% intervals."
    else:
        yield f"Scores are percentages, from one seed. {differences}."
    for result in summary.results:
        if failed := summary.seeds - len(result.runs):
            yield f"For {printable(result.label)}, {failed} of {summary.seeds} runs failed."
    if summary.conditions:
        yield f"GFLOPs and FPS are at {summary.conditions}."


def mark(row: PaperRow, step: str, tick: str = TICK) -> str:
    if row.steps is None:
        return ABSENT
    return tick if step in row.steps else ""


def verdicts(summary: Summary) -> ReportTable:
    measure = summary.headline
    rows = []
    for result in summary.results:
        score = result.scores.get(measure)
        change = ["", "", "baseline"] if result is summary.results[0] else _change(score.difference if score else None)
        rows.append([printable(result.label), str(len(result.runs)), _spread(score), *change])
    headers = ["Model", "Runs", measure.label, "Difference", "95% interval", "Verdict"]
    columns: list[Column] = ["name", "number", "number", "number", "number", "verdict"]
    return ReportTable(f"Difference from the baseline on the {summary.split} split", headers, rows, columns)


def accuracy(summary: Summary) -> ReportTable:
    measures = [measure for measure in summary.measures if measure.group != "classes"]
    rows = [[printable(each.label), *(_spread(each.scores.get(m)) for m in measures)] for each in summary.results]
    return _of_numbers("Accuracy", ["Model", *(measure.label for measure in measures)], rows)


def classes(summary: Summary) -> ReportTable:
    measures = [measure for measure in summary.measures if measure.group == "classes"]
    rows = [[_class_name(m), *(_spread(each.scores.get(m)) for each in summary.results)] for m in measures]
    return _of_numbers("AP50-95 by class", ["Class", *(printable(result.label) for result in summary.results)], rows)


def costs(summary: Summary) -> ReportTable:
    rows = [
        [
            printable(result.label),
            _figure("Parameters", cost.parameters),
            _figure("GFLOPs", cost.gflops),
            f"{cost.latency_ms:.2f}",
            _figure("FPS", cost.fps),
            ABSENT if cost.training_memory_mb is None else f"{cost.training_memory_mb:,.0f}",
        ]
        for result in summary.results
        if (cost := result.cost)
    ]
    return _of_numbers("Cost", ["Model", "Parameters", "GFLOPs", "Latency (ms)", "FPS", "Training memory (MB)"], rows)


def every_difference(result: ModelResult) -> ReportTable:
    rows = [
        [printable(each.label), _spread(score), *_change(score.difference)] for each, score in result.scores.items()
    ]
    headers = ["Measure", "Score", "Difference", "95% interval", "Verdict"]
    return ReportTable(printable(result.label), headers, rows, ["name", "number", "number", "number", "verdict"])


def tables(summary: Summary, tick: str = TICK) -> list[ReportTable]:
    scored = [paper(summary, tick), verdicts(summary), accuracy(summary), classes(summary)] if summary.measures else []
    return [table for table in (*scored, costs(summary)) if table.rows]


def notes(summary: Summary) -> Iterator[str]:
    """Say how to read the tables, and what they cannot show."""
    scored = [result for result in summary.results if result.runs]
    if any(len(result.runs) == 1 for result in scored):
        yield "With one seed nothing can be concluded: a difference may be all noise. Use --seeds 3 or more."
    if any(len(result.runs) > 1 for result in scored):
        yield "Scores are percentages: mean ± standard deviation over seeds. Intervals are Welch's, in points."
        if all(result.scores[summary.headline].sd == 0 for result in scored):
            yield "The seeds gave identical scores, so nothing can be concluded. Train for longer."
    if len(summary.results) > 2:
        yield "Each interval is computed by itself: of 20 variants that change nothing, expect one to look different."
    if scored and summary.split == "val":
        yield "The val split also chose each checkpoint, so its scores are a little high. --split test avoids that."
    runs = [run for result in scored for run in result.runs.values()]
    if {True, False} <= {run.amp for run in runs}:
        yield "Only some runs used mixed precision. Use amp=False in a new study to train them all in the same way."
    machines = {f"{run.device} with torch {run.versions['torch']}" for run in runs}
    if len(machines) > 1:
        yield f"The runs were trained on different hardware or software: {'; '.join(sorted(machines))}."


def cost_notes(summary: Summary) -> Iterator[str]:
    if any(result.cost for result in summary.results):
        yield f"Costs are at {summary.conditions}. Latency is for one image, fused, without NMS."
        method = "as the GPU counted it" if summary.memory_is_measured else "of weights, gradients and activations"
        yield f"Training memory is the peak {method}, at batch={summary.settings.arguments['batch']}."


def warnings(summary: Summary) -> list[str]:
    return [printable(note) for note in summary.notes]


def failure_notes(summary: Summary) -> list[str]:
    return [
        printable(f"Seed {each.seed} of {each.model} failed and is left out: {each.error}. {each.cure} Log: {each.log}")
        for each in summary.failures
    ]


def remarks(summary: Summary) -> list[str]:
    return [*warnings(summary), *notes(summary), *cost_notes(summary), *failure_notes(summary)]


def _of_numbers(title: str, headers: list[str], rows: list[list[str]]) -> ReportTable:
    return ReportTable(title, headers, rows, ["number" if index else "name" for index in range(len(headers))])


def _figure(header: str, value: float | None) -> str:
    if value is None:
        return ABSENT
    forms = {"Parameters": ",", "GFLOPs": ".3f" if value < 1 else ".2f", "FPS": ".1f"}
    return format(value, forms.get(header, ".2f"))


def _difference(change: Difference | None) -> str:
    if change is None:
        return ""
    if change == SAME_MODEL:
        return change.verdict
    interval = "" if change.low is None else f" ({change.low:+.2f} to {change.high:+.2f})"
    return f"{change.estimate:+.2f}{interval}"


def _class_name(measure: Measure) -> str:
    return printable(measure.label.removeprefix("AP "))


def _spread(score: Score | None) -> str:
    if score is None:
        return ABSENT
    return f"{score.mean:.2f}" if score.sd is None else f"{score.mean:.2f} ± {score.sd:.2f}"


def _change(change: Difference | None) -> list[str]:
    if change is None:
        return [ABSENT, ABSENT, INCONCLUSIVE]
    interval = ABSENT if change.low is None else f"{change.low:+.2f} to {change.high:+.2f}"
    return [f"{change.estimate:+.2f}", interval, change.verdict]
