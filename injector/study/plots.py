"""The report's figures, as SVG."""

from collections.abc import Iterator
from itertools import cycle, product
from statistics import fmean
from textwrap import fill
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from yoloinject.console import printable
from yoloinject.figures.saving import as_bytes, figure_style
from yoloinject.study.summary import ModelResult, Summary

WIDE, NARROW = 9, 3.8  # inches
GREY = "#57606a"
# Okabe and Ito's, which are safe for colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
STYLE: dict[Any, Any] = {
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # of about one width: the layout is made for the first
    "font.size": 9,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#afb8c1",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eaeef2",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}


def plots(summary: Summary, narrow: bool = False) -> dict[str, str]:
    """Return each figure for which there are numbers, by name. The narrow ones are for a phone."""
    drawings = {}
    names = printable("".join(result.label for result in summary.results))
    for draw in (differences, latency, curves):
        salt = f"{draw.__name__} {narrow}"  # one page holds them all, so their ids must differ
        with figure_style(names, salt), matplotlib.rc_context(STYLE):
            if summary.measures and (figure := draw(summary, narrow)):
                drawings[draw.__name__] = as_bytes(figure, "svg", figure.dpi).decode()
    return drawings


def differences(summary: Summary, narrow: bool) -> Figure | None:
    measure, baseline = summary.headline, summary.results[0]
    if not baseline.runs:
        return None
    rows = list(_styled(summary))
    figure = Figure((NARROW if narrow else WIDE, 0.9 + 0.42 * len(rows)))
    axes = figure.add_subplot()
    axes.axvline(0, color=GREY, linewidth=1, linestyle="--")
    for row, (result, colour, _) in enumerate(rows):
        score = result.scores[measure]
        seeds = [value - baseline.scores[measure].mean for value in score.values]
        axes.plot(seeds, [row + 0.22] * len(seeds), "|", color=colour, markersize=7, markeredgewidth=1.4)
        axes.plot(fmean(seeds), row, "o", color=colour, markersize=7)
        if (change := score.difference) and change.low is not None and change.high is not None:
            axes.plot([change.low, change.high], [row, row], color=colour, linewidth=2.5, solid_capstyle="round")
    labels = [printable(result.label) for result, *_ in rows]
    axes.set_yticks(range(len(rows)), [fill(label, 18) for label in labels] if narrow else labels)
    axes.set_ylim(len(rows) - 0.45, -0.5)
    axes.grid(visible=False, axis="y")
    axes.spines["left"].set_visible(False)
    meaning = f"{measure.label} minus the baseline mean (points): mean, 95% interval, and a tick for each seed"
    figure.supxlabel(fill(meaning, 50) if narrow else meaning, fontsize="medium")
    return figure


def latency(summary: Summary, narrow: bool) -> Figure | None:
    figure = Figure((NARROW, 2.8 + 0.2 * len(summary.results)) if narrow else (WIDE, 3.2))
    axes = figure.add_subplot(xlabel="Latency (ms)", ylabel=f"{summary.headline.label} (%)")
    marks = {}
    for result, colour, marker in _styled(summary):
        if result.cost:
            score = result.scores[summary.headline]
            bars = axes.errorbar(result.cost.latency_ms, score.mean, score.sd, fmt=marker, color=colour, capsize=3)
            marks[printable(result.label)] = bars.lines[0]
    axes.margins(0.15)
    figure.legend(marks.values(), marks.keys(), loc="outside lower center" if narrow else "outside right upper")
    return figure if marks else None


def curves(summary: Summary, narrow: bool) -> Figure:
    measure = summary.headline
    figure = Figure((NARROW, 4.6 + 0.2 * len(summary.results)) if narrow else (WIDE, 3.4))
    grid = (2, 1) if narrow else (1, 2)
    left = figure.add_subplot(*grid, 1, xlabel="Epoch", ylabel="Training loss")
    right = figure.add_subplot(*grid, 2, xlabel="Epoch", ylabel=f"{measure.label} on val (%)")
    lines = {}
    for result, colour, marker in _styled(summary):
        _draw_curve(right, result, measure.key, measure.factor, colour, marker)
        _draw_curve(left, result, "loss", 1, colour, marker)
        lines[printable(result.label)] = left.lines[-1]
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=1 if narrow else 3)
    return figure


def _draw_curve(axes: Axes, result: ModelResult, key: str, factor: int, colour: str, marker: str) -> None:
    """Draw each seed faintly, and their mean for as long as all of them ran."""
    seeds = [[epoch[key] * factor for epoch in run.curve if key in epoch] for run in result.runs.values()]
    for values in seeds:
        axes.plot(range(1, len(values) + 1), values, color=colour, linewidth=0.7, alpha=0.35)
    means = [fmean(values) for values in zip(*seeds, strict=False)]
    axes.plot(range(1, len(means) + 1), means, color=colour, marker=marker, markersize=4, markevery=len(means) // 6 + 1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _styled(summary: Summary) -> Iterator[tuple[ModelResult, str, str]]:
    looks = cycle((colour, marker) for marker, colour in product("o^Dv", COLOURS))
    for index, result in enumerate(summary.results):
        colour, marker = next(looks) if index else (GREY, "s")
        if result.runs:
            yield result, colour, marker
