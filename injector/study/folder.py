"""The study folder. Every later release must be able to open what this one writes.

study.json                          the format, the settings, and each model's hashes
models/NAME.yaml
runs/NAME/seed-N/result.json        beside the log and all that ultralytics wrote
superseded/NAME/seed-N/             runs that were not trained like the baseline's; never read
unfinished/                         runs under way; never read, and cleared at the start

A run counts only once it has its result.json, which comes last and whole, so a kill at any moment is safe.
"""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout

from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.study.records import (
    FORMAT,
    Baseline,
    FailedRun,
    Fingerprints,
    Index,
    ScoredRun,
    StoredModel,
    StoredRun,
    StudySettings,
)

LOCK = ".lock"
RESTORE = "Restore it, or choose another folder with --out."
RETRAIN = "Delete its folder to train it again."

Stored = TypeVar("Stored")


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.index: Index | None = None
        file = self.folder / "study.json"
        if file.exists():
            values = _read(file, RESTORE)
            if values.get("format") != FORMAT:
                raise Refusal(
                    f"{shown(file)} is not a study of format {FORMAT} (it says {values.get('format')})",
                    "Upgrade yoloinject, or choose another folder with --out.",
                )
            self.index = _convert(values, Index, file, RESTORE)
        elif folder.is_file() or any(path.name not in (LOCK, "study.json.new") for path in folder.glob("*")):
            raise Refusal(f"{shown(folder)} is not empty, and is not a study", "Choose a new folder with --out.")

    @property
    def settings(self) -> StudySettings:
        assert self.index, "nothing is recorded yet"
        return self.index.settings

    @property
    def models(self) -> dict[str, StoredModel]:
        return self.index.models if self.index else {}

    @property
    def trained(self) -> dict[str, StoredModel]:
        """Return the models that have a score."""
        return {name: model for name, model in self.models.items() if self.scored_runs(name)}

    @property
    def baseline(self) -> Baseline | None:
        """Return the baseline under which the results so far were won, if there are any."""
        if not self.index or not self.trained:
            return None
        first = next(iter(self.models))
        return self.index.baseline or Baseline(first, self.models[first].config)

    def record(
        self, settings: StudySettings, fingerprints: Fingerprints, baseline: Baseline, models: Mapping[str, StoredModel]
    ) -> None:
        """Store the settings, and add these models. `consistency` says beforehand whether that may be done."""
        models = {**self.models, **models}
        self.index = Index(FORMAT, version("yoloinject"), settings, models, baseline, fingerprints)
        self.write("study.json", _json(self.index))

    def forget(self, model: str) -> None:
        shutil.rmtree(self.folder / "runs" / model, ignore_errors=True)
        del self.models[model]

    def yaml_file(self, model: str) -> Path:
        return self.folder / "models" / f"{model}.yaml"

    def run_folder(self, model: str, seed: int) -> Path:
        return self.folder / "runs" / model / f"seed-{seed}"

    def runs(self, model: str) -> dict[int, StoredRun]:
        """Return a model's runs, in the order of their seeds."""
        runs: dict[int, StoredRun] = {}
        for file in (self.folder / "runs" / model).glob("seed-*/result.json"):
            values = _read(file, RETRAIN)
            if file.parent.name != f"seed-{values.get('seed')}":  # a copy that the user made
                continue
            if "error" in values:
                runs[values["seed"]] = _convert(values, FailedRun, file, RETRAIN)
            else:
                runs[values["seed"]] = _convert(values, ScoredRun, file, RETRAIN)
        return dict(sorted(runs.items()))

    def scored_runs(self, model: str) -> dict[int, ScoredRun]:
        return {seed: run for seed, run in self.runs(model).items() if isinstance(run, ScoredRun)}

    def new_workspace(self, model: str, seed: int) -> Path:
        (self.folder / "unfinished").mkdir(exist_ok=True)
        # Unique, because a trainer outlives a killed `compare` by a moment.
        workspace = Path(tempfile.mkdtemp(dir=self.folder / "unfinished"), f"{model}-seed-{seed}")
        workspace.mkdir()
        return workspace

    def keep(self, model: str, run: StoredRun, workspace: Path) -> None:
        home = self.run_folder(model, run.seed)
        shutil.rmtree(home, ignore_errors=True)
        # Not renamed: Windows refuses that while a virus scanner or a loader's worker still has a file open.
        shutil.copytree(workspace, home, dirs_exist_ok=True)
        self.write(home / "result.json", _json(run))
        shutil.rmtree(workspace, ignore_errors=True)

    def supersede(self, model: str, seed: int) -> None:
        """Put a run aside, with all its files, so that it is trained again."""
        home = self.run_folder(model, seed)
        shutil.copytree(home, self.folder / "superseded" / model / home.name, dirs_exist_ok=True)
        (home / "result.json").unlink()
        shutil.rmtree(home, ignore_errors=True)

    def write(self, name: str | Path, data: bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        new = path.with_name(f"{path.name}.new")
        new.write_bytes(data)
        try:
            return new.replace(path)
        except PermissionError as error:  # on Windows, a file that is open cannot be replaced
            new.unlink()
            cure = "Close it in Excel or any other program, and run the command again. The finished runs are kept."
            raise Refusal(f"{shown(path)} cannot be replaced", cure) from error


@contextmanager
def locked_study(folder: Path) -> Iterator[Study]:
    """Open or start a study, and keep every other `compare` out of it."""
    Study(folder)  # a folder that is something else must not even get a lock file
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise Refusal(
            f"another compare is working in {shown(folder)}", "Wait for it, or choose another --out."
        ) from None
    with lock:
        shutil.rmtree(folder / "unfinished", ignore_errors=True)
        try:
            yield Study(folder)
        finally:
            shutil.rmtree(folder / "unfinished", ignore_errors=True)


# msgspec's own JSON has no NaN, which a score may be.
def _json(record: msgspec.Struct) -> bytes:
    return (json.dumps(msgspec.to_builtins(record), indent=1, ensure_ascii=False) + "\n").encode()


def _read(file: Path, cure: str) -> dict[str, Any]:
    try:
        return msgspec.convert(json.loads(file.read_bytes()), dict[str, Any])
    except (ValueError, msgspec.ValidationError) as error:
        raise Refusal(f"{shown(file)} is damaged: {error}", cure) from None


def _convert(values: object, kind: type[Stored], file: Path, cure: str) -> Stored:
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise Refusal(f"{shown(file)} is damaged: {error}", cure) from None
