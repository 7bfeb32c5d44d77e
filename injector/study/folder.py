"""The study folder. Every later release must be able to open what this one writes.

study.json                          the format, the settings, and each model's hashes
models/NAME.yaml
runs/NAME/seed-N/result.json        beside the log and all that ultralytics wrote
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
from typing import Any

from filelock import FileLock, Timeout

from yoloinject.console import shown
from yoloinject.errors import Refusal

FORMAT = 1
LOCK = ".lock"

Record = dict[str, Any]


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.settings: Record = {}
        self.models: dict[str, Record] = {}
        if (index := self.folder / "study.json").exists():
            stored = _read(index, "Restore it, or choose another folder with --out")
            if stored.get("format") != FORMAT or not {"settings", "models"} <= stored.keys():
                raise Refusal(
                    f"{shown(index)} is not a study of format {FORMAT} (it says {stored.get('format')})",
                    "Upgrade yoloinject, or choose another folder with --out.",
                )
            self.settings, self.models = stored["settings"], stored["models"]
        elif folder.is_file() or any(path.name not in (LOCK, "study.json.new") for path in folder.glob("*")):
            raise Refusal(f"{shown(folder)} is in use and is not a study", "Choose a new folder with --out.")

    def admit(self, settings: Record, models: Mapping[str, Record], yamls: Mapping[str, bytes]) -> None:
        """Record the settings and models, unless they contradict those under which results were won."""
        trained = {name for name in self.models if self.scored_seeds(name)}
        changed = list(differences(self.settings, settings))
        if changed and trained:
            raise self._contradiction("other settings", changed, "Put them back")
        spellings = {name.casefold(): name for name in self.models}
        stale = set(self.models) if changed else set()
        for name, model in models.items():
            if known := spellings.get(name.casefold()):
                # The yaml's own hash is only a record: comments and line ends may change.
                edits = list(differences(_essence(known, self.models[known]), _essence(name, model)))
                if edits and known in trained:
                    raise self._contradiction(f"another {name}", edits, "Rename the model's file")
                if edits:
                    stale.add(known)
        for name in stale:  # these have nothing but failures, which say nothing about the new settings
            shutil.rmtree(self.folder / "runs" / name, ignore_errors=True)
            del self.models[name]
        self.settings, self.models = settings, {**self.models, **models}
        index = {"format": FORMAT, "yoloinject": version("yoloinject"), "settings": settings, "models": self.models}
        self.write("study.json", _json(index))
        for name, data in yamls.items():
            self.write(f"models/{name}.yaml", data)

    def _contradiction(self, what: str, changes: list[str], cure: str) -> Refusal:
        listed = "; ".join(changes[:4]) + (f"; and {len(changes) - 4} more" if len(changes) > 4 else "")
        return Refusal(f"{shown(self.folder)} holds results for {what}: {listed}", f"{cure}, or choose another --out.")

    def run_folder(self, model: str, seed: int) -> Path:
        return self.folder / "runs" / model / f"seed-{seed}"

    def runs(self, model: str) -> dict[int, Record]:
        """Return a model's runs by seed. Each has either `scores` or an `error`."""
        paths = (path for path in (self.folder / "runs" / model).glob("seed-*/result.json"))
        runs = {path: _read(path, "Delete its folder to train it again") for path in paths}
        return {run["seed"]: run for path, run in runs.items() if path.parent.name == f"seed-{run.get('seed')}"}

    def scored_seeds(self, model: str) -> set[int]:
        return {seed for seed, run in self.runs(model).items() if "scores" in run}

    def new_workspace(self, model: str, seed: int) -> Path:
        (self.folder / "unfinished").mkdir(exist_ok=True)
        # Unique, because a trainer outlives a killed `compare` by a moment.
        workspace = Path(tempfile.mkdtemp(dir=self.folder / "unfinished"), f"{model}-seed-{seed}")
        workspace.mkdir()
        return workspace

    def keep(self, model: str, seed: int, run: Record, workspace: Path) -> None:
        home = self.run_folder(model, seed)
        shutil.rmtree(home, ignore_errors=True)
        # Not renamed: Windows refuses that while a virus scanner or a loader's worker still has a file open.
        shutil.copytree(workspace, home, dirs_exist_ok=True)
        self.write(f"runs/{model}/{home.name}/result.json", _json({"seed": seed, **run}))
        shutil.rmtree(workspace, ignore_errors=True)

    def write(self, name: str, data: bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        new = path.with_name(f"{path.name}.new")
        new.write_bytes(data)
        return new.replace(path)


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


def differences(old: Record, new: Record, path: str = "") -> Iterator[str]:
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from differences(before, after, f"{path}{key} ")
        elif before != after:
            brief = len(f"{before}{after}") < 50
            yield f"{path}{key} was {before}, now {after}" if brief else f"{path}{key} changed"


def _essence(name: str, model: Record) -> Record:
    return {"name": name, "yaml": model["config"], "source of": model["sources"]}


def _json(record: Record) -> bytes:
    return (json.dumps(record, indent=1, ensure_ascii=False) + "\n").encode()


def _read(path: Path, cure: str) -> Record:
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    if not isinstance(record, dict):
        raise Refusal(f"{shown(path)} is damaged", f"{cure}.")
    return record
