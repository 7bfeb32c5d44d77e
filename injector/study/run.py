"""A study from start to end: check everything, train what is missing, time the models, and report."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from yoloinject.checkout.checkout import Checkout
from yoloinject.console import shown
from yoloinject.errors import Refusal, reason_of
from yoloinject.probes.messages.training import RunRequest
from yoloinject.progress import Progress, Step
from yoloinject.study import consistency, fairness
from yoloinject.study.arguments import trained_size
from yoloinject.study.backbone_weights import backbone_files, require_pretrained
from yoloinject.study.code import Code
from yoloinject.study.comparison import Comparison
from yoloinject.study.costs import measure_costs
from yoloinject.study.design import Design
from yoloinject.study.diagrams import draw_models
from yoloinject.study.folder import Study, locked_study
from yoloinject.study.heatmaps import keep_heatmap
from yoloinject.study.initial_weights import InitialWeights, write_initial_weights
from yoloinject.study.local import Local, choose_devices
from yoloinject.study.precheck import precheck
from yoloinject.study.preflight import Preflight, preflight
from yoloinject.study.records import Baseline
from yoloinject.study.reports import write_reports
from yoloinject.study.schedule import Backend, PlannedRun, missing_runs, train
from yoloinject.study.summary import summarise


def run_study(design: Design, out: Path, checkout: Checkout, python: Path, progress: Progress) -> Comparison:
    with ExitStack() as stack:
        return _Sitting(design, out, checkout, python, progress, stack).run()


def _counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


class _Sitting:
    """One `compare` command's work on a study. Whatever it opens stays open until `stack` is closed."""

    def __init__(
        self, design: Design, out: Path, checkout: Checkout, python: Path, progress: Progress, stack: ExitStack
    ) -> None:
        self.design, self.checkout, self.python, self.progress, self.stack = design, checkout, python, progress, stack
        self.names = list(design.models)
        self.notes: list[str] = []
        # A busy study is refused at once, but a new one is not made until every check has passed.
        self.is_new = not out.exists()
        self.study = Study(out) if self.is_new else stack.enter_context(locked_study(out))
        self.baseline = self.study.baseline or Baseline(self.names[0], design.models[self.names[0]].config)

    def run(self) -> Comparison:
        design = self.design
        code = Code(self.checkout.package)
        consistency.require_same_code(self.study, code, self.names)
        unscored = [name for name in self.names if set(range(design.seeds)) - self.study.scored_runs(name).keys()]
        if unscored:
            self._refuse_first(fairness.unfair_arguments(design.arguments))
            if design.ray:
                from yoloinject.study.cluster import require_reachable

                require_reachable(design.ray)
        self._announce()
        self._note(design.notes)

        self.progress(Step("check", f"{len(self.names)} models and {shown(Path(design.data))}"))
        scratch = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="yoloinject-")))
        backbones = backbone_files(design, self.checkout, self.python, scratch, self.progress)
        warnings = precheck([design.models[name] for name in unscored], design.arguments, self.checkout, self.python)
        found = preflight(design, self.baseline, bool(self._left_to_the_trainer()), code, self.checkout, self.python)
        self._note(found.notes)
        devices = choose_devices(design.devices, found.gpus, found.mps, only_to_time=bool(design.ray))
        machine = Local(self.checkout.package, self.python, devices)
        weights = self._initial_weights(found, backbones, unscored, scratch)
        superseded = self._judge_fairness(found, weights, will_train=bool(unscored))
        backend = self._backend(machine) if unscored or superseded else machine

        self._admit(found, warnings, weights, backbones, superseded)
        self._train(found, weights, backend)
        return self._report(found, machine)

    def _announce(self) -> None:
        seeds, total = self.design.seeds, len(self.names) * self.design.seeds
        done = total - len(missing_runs(self.study, self.names, seeds))
        plan = f"{_counted(total, 'run')}: {_counted(len(self.names), 'model')} with {_counted(seeds, 'seed')} each"
        self.progress(Step("plan", f"{plan}; the study has {done} of them already" if done else plan))
        for row in self.design.layout.rows:
            if row.model and row.model != row.label:
                self.progress(Step("row", f"{row.label} is {row.model}"))

    def _left_to_the_trainer(self) -> dict[str, list[int]]:
        """Return the seeds of the stored runs whose frozen tensors and learning rates the trainer chose."""
        seeds = {}
        for name in self.names:
            if found := [run.seed for run in self.study.runs(name).values() if not run.like_baseline]:
                seeds[name] = found
        return seeds

    def _initial_weights(
        self, found: Preflight, backbones: Mapping[str, Path], unscored: Sequence[str], scratch: Path
    ) -> dict[str, InitialWeights]:
        """Write the checkpoints that runs start from. No tensor that is new in them stays frozen."""
        if not (found.weights or backbones):
            return {}
        seeds: dict[str, list[int]] = {}
        for name, model in found.models.items():
            kept = {seed for seed, run in self.study.scored_runs(name).items() if run.like_baseline}
            if name in unscored or model["frozen"] or name in self._left_to_the_trainer():
                seeds[name] = [seed for seed in range(self.design.seeds) if seed not in kept] or [0]
        written = write_initial_weights(
            self.design.models, seeds, found.weights, backbones, scratch, self.checkout, self.python, self.progress
        )
        require_pretrained(self.design, written, self.checkout, self.python)
        for name, weights in written.items():
            model, arrived = found.models[name], weights.arrived
            model["frozen"] = [tensor for tensor in model["frozen"] if tensor in arrived]
        return written

    def _judge_fairness(
        self, found: Preflight, weights: Mapping[str, InitialWeights], will_train: bool
    ) -> dict[str, str]:
        """Return the models whose stored runs must be trained again, each with the reason."""
        arguments = found.settings.arguments
        faults = [
            *fairness.unfair_arguments(arguments),
            *fairness.unfair_to_models(arguments, found.models, self.baseline.name),
        ]
        if will_train:
            self._refuse_first(faults)
        superseded = {}
        for name in self._left_to_the_trainer():
            pretrained = weights[name].transfer.rows if name in weights else []
            if reason := fairness.unlike_baseline(found.models[name], pretrained):
                superseded[name] = reason
        if not faults:
            return superseded
        # A finished study can still be read, but more training would not make it fair.
        causes = [*(fault.cause for fault in faults), *(f"for {name}, {why}" for name, why in superseded.items())]
        self._note([f"This comparison is not fair: {cause}. Start a new study with another --out." for cause in causes])
        return {}

    def _backend(self, machine: Local) -> Backend:
        if not self.design.ray:
            return machine
        from yoloinject.study.cluster import Cluster, connected

        self.stack.enter_context(connected(self.design.ray))
        earlier = [run for name in self.names for run in self.study.scored_runs(name).values()]
        used_gpu = any(run.gpu_memory_mb is not None for run in earlier)
        cluster = Cluster(self.checkout.package, self.design.devices, used_gpu, self.progress)
        self._note(cluster.warnings)
        return cluster

    def _admit(
        self,
        found: Preflight,
        warnings: Mapping[str, list[str]],
        weights: Mapping[str, InitialWeights],
        backbones: Mapping[str, Path],
        superseded: Mapping[str, str],
    ) -> None:
        if self.is_new:
            self.study = self.stack.enter_context(locked_study(self.study.folder))
        records = {}
        for name, model in self.design.models.items():
            record = records[name] = found.stored_model(name, model, backbones.get(name))
            if earlier := self.study.models.get(name):
                record.warnings, record.superseded = earlier.warnings, earlier.superseded
            if name in warnings:
                record.warnings = warnings[name] + (weights[name].warnings if name in weights else [])
            record.superseded = superseded.get(name, record.superseded)
        consistency.admit(self.study, found.settings, found.fingerprints, self.baseline, records)

        for name, seeds in self._left_to_the_trainer().items():
            if name in superseded:
                for seed in seeds:
                    self.study.supersede(name, seed)
        for name, record in records.items():
            self.study.write(self.study.yaml_file(name), self.design.models[name].document.data)
            label = self.design.layout.labels[name]
            self._note([f"{label}: {warning}" for warning in record.warnings])
            if record.superseded:
                note = f"{label}: its earlier runs are left out, because {record.superseded}. They are in superseded/."
                self._note([note])

    def _train(self, found: Preflight, weights: Mapping[str, InitialWeights], backend: Backend) -> None:
        planned = []
        for name, seed in missing_runs(self.study, self.names, self.design.seeds):
            model = found.models[name]
            request = RunRequest(
                yaml_file=str(self.study.yaml_file(name)),
                config=model["config"],
                data=self.design.data,
                arguments=self.design.arguments,
                seed=seed,
                device="",  # the backend chooses it
                weights=str(weights[name].files[seed]) if weights else None,
                baseline_head=self.baseline.head,
                frozen=model["frozen"],
                hashes=model["hashes"],
                splits=found.splits,
            )
            planned.append(PlannedRun(name, seed, request))
        total = len(self.names) * self.design.seeds
        if planned:
            self.progress(Step("train", f"{len(planned)} of {total} runs on {backend.place}"))
            train(self.study, planned, backend, self.checkout.package, self.progress)
        else:
            self.progress(Step("keep", f"all {total} runs"))

    def _report(self, found: Preflight, machine: Local) -> Comparison:
        self.progress(Step("time", f"the speed of each model on device {machine.devices[0]}"))
        stride = max(model["stride"] for model in found.models.values())
        size = trained_size(found.settings.arguments["imgsz"], stride)
        costs = measure_costs(self.study, self.names, size, machine)
        if costs.error:  # no reason to withhold the accuracy
            self._note([f"The costs could not be measured: {costs.error}. Try again, perhaps with --device cpu."])
        diagrams = draw_models(self.study, found.models, size, self.checkout, self.python)
        labels = self.design.layout.labels
        self._note([f"{labels[name]}: its diagram could not be drawn: {why}." for name, why in diagrams.failed.items()])
        summary = summarise(self.study, self.design.layout, self.design.seeds, self.design.split, costs, self.notes)
        try:
            keep_heatmap(self.study, summary, found.examples, self.checkout, self.python, self.progress)
        except Exception as error:  # no reason to withhold the report
            self._note([f"The heatmap could not be made: {reason_of(error)}."])
            summary = replace(summary, notes=list(self.notes))
        return Comparison(summary, write_reports(self.study, summary, diagrams.drawn))

    def _note(self, notes: Iterable[str]) -> None:
        """Tell the user now, and keep it for the reports."""
        for note in notes:
            self.notes.append(note)
            self.progress(Step("warning", note))

    @staticmethod
    def _refuse_first(faults: Iterable[Refusal]) -> None:
        if fault := next(iter(faults), None):
            raise fault
