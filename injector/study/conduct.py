"""A study from start to end: check everything, train what is missing, time the models, and report."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import report
from yoloinject.model.lookup import Model
from yoloinject.study.costs import measure_costs
from yoloinject.study.folder import Record, Study, locked_study
from yoloinject.study.local import Local, choose_devices
from yoloinject.study.reports import write_reports
from yoloinject.study.schedule import Job, missing_jobs, run_jobs
from yoloinject.study.starts import write_starts
from yoloinject.study.summary import Summary, summarise
from yoloinject.study.survey import sha256, survey
from yoloinject.study.vetting import vet


@dataclass(frozen=True)
class Design:
    models: Mapping[str, Model]  # the baseline comes first
    data: str
    seeds: int
    split: str
    arguments: Record
    weights: str | None
    devices: str | None
    ray: str | None


def conduct(design: Design, out: Path, checkout: Checkout, python: Path) -> tuple[Summary, Path]:
    """Return the summary, and the path of the page."""
    names = list(design.models)
    data = str(Path(design.data).absolute()) if Path(design.data).exists() else design.data
    shared = {"data": data, "arguments": design.arguments}
    with ExitStack() as stack:
        # A busy study is refused at once, but a new one is not made until every check has passed.
        earlier = stack.enter_context(locked_study(out)) if out.exists() else None
        unscored = _unscored(earlier or Study(out), design)
        if design.ray and unscored:
            from yoloinject.study.cluster import connected

            stack.enter_context(connected(design.ray))

        report("check", f"{len(names)} models and {design.data}")
        if unscored:
            vet(list({model.name: model for model, _ in unscored}.values()), design.arguments, checkout, python)
        machine = Local(checkout.package, python, ["cpu"])
        configs = {name: model.config for name, model in design.models.items()}
        found = survey(configs, {**shared, "weights": design.weights}, design.split, machine)
        machine = replace(machine, devices=choose_devices(design.devices, found.gpus, found.mps))
        starts = {}
        if found.weights and unscored:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            starts = write_starts(unscored, found.weights, scratch, checkout, python)

        study = earlier or stack.enter_context(locked_study(out))
        yamls = {name: model.document.data for name, model in design.models.items()}
        study.admit(
            found.settings, {name: {**found.models[name], "yaml": sha256(yamls[name])} for name in names}, yamls
        )
        jobs = missing_jobs(study, names, design.seeds, shared)
        if found.weights:
            jobs = [replace(job, weights=starts[job.model, job.seed]) for job in jobs]
        _train(study, jobs, design, machine)

        report("time", f"each model in turn on device {machine.devices[0]}")
        summary = summarise(study, names, design.seeds, design.split, *measure_costs(study, names, machine))
        return summary, write_reports(study, summary)


def _unscored(study: Study, design: Design) -> list[tuple[Model, int]]:
    seeds = set(range(design.seeds))
    return [(model, seed) for name, model in design.models.items() for seed in sorted(seeds - study.scored_seeds(name))]


def _train(study: Study, jobs: Sequence[Job], design: Design, machine: Local) -> None:
    total = len(design.models) * design.seeds
    if not jobs:
        report("keep", f"all {total} runs")
    elif design.ray:
        from yoloinject.study.cluster import Cluster

        report("train", f"{len(jobs)} of {total} runs on Ray")
        run_jobs(study, jobs, Cluster(machine.package, cpu_only=bool(design.devices) and "cpu" in machine.devices))
    else:
        report("train", f"{len(jobs)} of {total} runs on device {','.join(machine.devices)}")
        run_jobs(study, jobs, machine)
