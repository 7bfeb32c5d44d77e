"""Boil a study down to what every report shows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean, stdev

import msgspec

from yoloinject.probes.messages.training import Scores
from yoloinject.study.costs import Costs, ModelCost
from yoloinject.study.failures import cure
from yoloinject.study.folder import Study
from yoloinject.study.measures import Measure, common_measures, headline
from yoloinject.study.records import FORMAT, FailedRun, ScoredRun, StudySettings
from yoloinject.study.welch import Difference, difference


@dataclass(frozen=True)
class Score:
    values: list[float]  # one for each run
    mean: float
    sd: float | None
    difference: Difference | None


@dataclass(frozen=True)
class ModelResult:
    name: str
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
    split: str
    seeds: int
    results: list[ModelResult]  # the baseline's comes first
    measures: list[Measure]
    failures: list[RunFailure]
    notes: list[str]  # what a reader must know about the models and the data
    conditions: str  # under which the costs were measured
    memory_is_measured: bool

    @property
    def headline(self) -> Measure:
        return headline(self.measures, self.settings.task)

    def as_json(self) -> dict[str, object]:
        return {
            "format": FORMAT,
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


def summarise(
    study: Study, models: Sequence[str], seeds: int, split: str, costs: Costs, notes: Sequence[str] = ()
) -> Summary:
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

    results = []
    for model in models:
        baseline = [] if model == models[0] else scores[models[0]]
        scored = {measure: _score(measure, scores[model], baseline) for measure in measures} if scores[model] else {}
        cost = costs.models.get(model)
        if cost and memory_is_measured:
            cost = replace(cost, training_memory_mb=peaks[model])
        results.append(ModelResult(model, runs[model], scored, cost))
    return Summary(
        study.settings, split, seeds, results, measures, failures, list(notes), costs.conditions, memory_is_measured
    )


def _score(measure: Measure, runs: Sequence[Scores], baseline: Sequence[Scores]) -> Score:
    values = [measure.of(run) for run in runs]
    change = difference(values, [measure.of(run) for run in baseline]) if baseline else None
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
    return {"name": result.name, "seeds": list(result.runs), **scores, "cost": cost}
