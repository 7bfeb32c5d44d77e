"""Boil a study down to what every report shows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean, stdev

from yoloinject.study.failures import cure
from yoloinject.study.folder import FORMAT, Record, Study
from yoloinject.study.measures import Measure, headline, measures_in
from yoloinject.study.welch import Difference, difference


@dataclass(frozen=True)
class Cost:
    parameters: int
    gflops: float | None  # None where torch is too old to count
    latency_ms: float
    training_memory_mb: float | None

    @property
    def fps(self) -> float:
        return 1000 / self.latency_ms


@dataclass(frozen=True)
class Score:
    values: list[float]  # one for each run
    mean: float
    sd: float | None
    difference: Difference | None


@dataclass(frozen=True)
class Result:
    name: str
    runs: dict[int, Record]  # by seed, without those that failed
    scores: dict[Measure, Score]
    cost: Cost | None


@dataclass(frozen=True)
class Failure:
    model: str
    seed: int
    error: str
    cure: str
    log: str


@dataclass(frozen=True)
class Summary:
    settings: Record
    split: str
    seeds: int
    results: list[Result]  # the baseline's comes first
    measures: list[Measure]
    failures: list[Failure]
    conditions: str  # under which the costs were measured
    memory_is_measured: bool

    @property
    def headline(self) -> Measure:
        return headline(self.measures, self.settings["task"])

    def as_json(self) -> Record:
        return {
            "format": FORMAT,
            "baseline": self.results[0].name,
            "headline": self.headline.label if self.measures else None,
            "split": self.split,
            "models": [_result_as_json(result) for result in self.results],
            "failures": [asdict(failure) for failure in self.failures],
            "conditions": self.conditions,
            "memory_is_measured": self.memory_is_measured,
            "settings": self.settings,
        }


def summarise(
    study: Study, models: Sequence[str], seeds: int, split: str, costs: Mapping[str, Cost], conditions: str
) -> Summary:
    runs = {model: {seed: run for seed, run in sorted(study.runs(model).items()) if seed < seeds} for model in models}
    good = {model: {seed: run for seed, run in runs[model].items() if "scores" in run} for model in models}
    scores = {model: [run["scores"][split] for run in good[model].values()] for model in models}
    everything = [one for model in models for one in scores[model]]
    measures = measures_in(everything[0], study.settings["task"], study.settings["data"]["names"]) if everything else []
    measures = [measure for measure in measures if all(measure.key in one[measure.group] for one in everything)]

    def score(model: str, measure: Measure) -> Score:
        values, baseline = ([measure.of(one) for one in scores[name]] for name in (model, models[0]))
        change = difference(values, baseline) if baseline and model != models[0] else None
        return Score(values, fmean(values), stdev(values) if len(values) > 1 else None, change)

    # A GPU's own count beats the reckoning from the model, but the two must not share a column.
    peaks = {model: [run.get("gpu_memory_mb") or 0 for run in good[model].values()] or [0] for model in models}
    if measured := all(map(all, peaks.values())):
        costs = {model: replace(cost, training_memory_mb=max(peaks[model])) for model, cost in costs.items()}
    results = [
        Result(model, good[model], {each: score(model, each) for each in measures if good[model]}, costs.get(model))
        for model in models
    ]
    failures = [
        Failure(model, seed, run["error"], cure(run["error"]), f"runs/{model}/seed-{seed}/log.txt")
        for model in models
        for seed, run in runs[model].items()
        if "error" in run
    ]
    return Summary(study.settings, split, seeds, results, measures, failures, conditions, measured)


def _result_as_json(result: Result) -> Record:
    scores: dict[str, Record] = {"metrics": {}, "sizes": {}, "classes": {}}
    for measure, score in result.scores.items():
        key = measure.label if measure.group == "metrics" else measure.key
        scores[measure.group][key] = {"label": measure.label, **asdict(score)}
    cost = result.cost and {**asdict(result.cost), "fps": result.cost.fps}
    return {"name": result.name, "seeds": list(result.runs), **scores, "cost": cost}
