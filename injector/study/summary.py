"""Boil a study down to what every report shows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from statistics import fmean, stdev

import msgspec

from yoloinject.study.costs import Costs, ModelCost
from yoloinject.study.failures import cure
from yoloinject.study.folder import Study
from yoloinject.study.layout import Layout
from yoloinject.study.measures import Measure, common_measures, headline, in_papers, unlearnt_score
from yoloinject.study.paper import PaperRow, paper_rows
from yoloinject.study.records import FORMAT, FailedRun, ScoredRun, StudySettings
from yoloinject.study.welch import INCONCLUSIVE, Difference, difference


@dataclass(frozen=True)
class Score:
    values: list[float]  # one for each run
    mean: float
    sd: float | None
    difference: Difference | None


@dataclass(frozen=True)
class ModelResult:
    name: str  # of its folder
    label: str
    runs: dict[int, ScoredRun]  # by seed
    scores: dict[Measure, Score]
    cost: ModelCost | None


@dataclass(frozen=True)
class RunFailure:
    model: str
    seed: int
    error: str
    cure: str
    log: str


@dataclass(frozen=True)
class Summary:
    settings: StudySettings
    pretrained: bool
    split: str
    seeds: int
    layout: Layout
    rows: list[PaperRow]
    results: list[ModelResult]  # the baseline's comes first
    not_learnt: bool  # every model's score is near zero
    measures: list[Measure]
    failures: list[RunFailure]
    notes: list[str]  # what a reader must know about the models and the data
    conditions: str  # under which the costs were measured
    memory_is_measured: bool

    @property
    def headline(self) -> Measure:
        return headline(self.measures, self.settings.task)

    @property
    def paper_measures(self) -> list[Measure]:
        return in_papers(self.measures, self.settings.task) if self.measures else []

    def result_of(self, row: PaperRow) -> ModelResult | None:
        return next((result for result in self.results if result.name == row.model), None)

    def figures(self, row: PaperRow) -> dict[str, float | None]:
        """Return a row's mean scores and its costs, by their columns' headers."""
        result = self.result_of(row)
        scores, cost = (result.scores, result.cost) if result else ({}, None)
        means = {each.label: scores[each].mean if scores else None for each in self.paper_measures}
        costs = (cost.parameters, cost.gflops, cost.fps) if cost else (None, None, None)
        return means | dict(zip(("Parameters", "GFLOPs", "FPS"), costs, strict=True))

    def as_json(self) -> dict[str, object]:
        rows = [{**asdict(row), "figures": self.figures(row)} for row in self.rows]
        return {
            "format": FORMAT,
            "not_learnt": self.not_learnt,
            "table": {"steps": list(self.layout.steps), "rows": rows},
            "baseline": self.results[0].name,
            "headline": self.headline.label if self.measures else None,
            "split": self.split,
            "models": [_result_as_json(result) for result in self.results],
            "failures": [asdict(failure) for failure in self.failures],
            "notes": self.notes,
            "conditions": self.conditions,
            "memory_is_measured": self.memory_is_measured,
            "settings": msgspec.to_builtins(self.settings),
        }


def summarise(study: Study, layout: Layout, seeds: int, split: str, costs: Costs, notes: Sequence[str] = ()) -> Summary:
    models = list(layout.labels)
    runs: dict[str, dict[int, ScoredRun]] = {model: {} for model in models}
    failures = []
    for model in models:
        for seed, run in study.runs(model).items():
            if seed >= seeds:
                break
            if isinstance(run, FailedRun):
                log = f"runs/{model}/seed-{seed}/log.txt"
                failures.append(RunFailure(model, seed, run.error, cure(run.error), log))
            else:
                runs[model][seed] = run

    scores = {model: [run.scores[split] for run in runs[model].values()] for model in models}
    every_score = [one for model in models for one in scores[model]]
    measures = common_measures(every_score, study.settings.task, study.settings.data.names)
    # A GPU's own count beats the estimate from the model, but the two must not share a column.
    peaks = {model: _gpu_memory(runs[model]) for model in models}
    memory_is_measured = None not in peaks.values()

    task, classes = study.settings.task, len(study.settings.data.names)
    top = headline(measures, task) if measures else None
    means = [fmean(map(top.of, each)) for each in scores.values() if top and each]
    not_learnt = bool(means) and max(means) < unlearnt_score(task, classes)

    def compared(measure: Measure | None, model: str, other: str) -> Difference | None:
        if not (measure and scores[model] and scores[other]) or model == other:
            return None
        found = difference(list(map(measure.of, scores[model])), list(map(measure.of, scores[other])))
        return replace(found, verdict=INCONCLUSIVE) if not_learnt else found

    results = []
    for model, label in layout.labels.items():
        scored = {
            measure: _score(list(map(measure.of, scores[model])), compared(measure, model, models[0]))
            for measure in measures
            if scores[model]
        }
        cost = costs.models.get(model)
        if cost and memory_is_measured:
            cost = replace(cost, training_memory_mb=peaks[model])
        results.append(ModelResult(model, label, runs[model], scored, cost))
    return Summary(
        settings=study.settings,
        pretrained=bool(study.settings.weights or study.models[models[0]].backbone_weights),
        split=split,
        seeds=seeds,
        layout=layout,
        rows=paper_rows(layout, partial(compared, top)),
        results=results,
        not_learnt=not_learnt,
        measures=measures,
        failures=failures,
        notes=list(notes),
        conditions=costs.conditions,
        memory_is_measured=memory_is_measured,
    )


def _score(values: list[float], change: Difference | None) -> Score:
    return Score(values, fmean(values), stdev(values) if len(values) > 1 else None, change)


def _gpu_memory(runs: dict[int, ScoredRun]) -> float | None:
    """Return the highest peak, if every run was on a GPU."""
    peaks = [run.gpu_memory_mb for run in runs.values() if run.gpu_memory_mb]
    return max(peaks) if runs and len(peaks) == len(runs) else None


def _result_as_json(result: ModelResult) -> dict[str, object]:
    scores: dict[str, dict[str, object]] = {"metrics": {}, "sizes": {}, "classes": {}}
    for measure, score in result.scores.items():
        key = measure.label if measure.group == "metrics" else measure.key
        scores[measure.group][key] = {"label": measure.label, **asdict(score)}
    cost = {**asdict(result.cost), "fps": result.cost.fps} if result.cost else None
    return {"name": result.name, "label": result.label, "seeds": list(result.runs), **scores, "cost": cost}
