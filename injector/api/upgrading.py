"""`init --upgrade`: replace a copy with the installed release. The new one is built and proved beside it first."""

import itertools
import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from yoloinject.api.importing import restart_warnings
from yoloinject.api.injecting import Injection, Run, carry_out
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.copying import CHECKSUMS, checksums, copy_installed, installed_package, made_by_init
from yoloinject.checkout.files import Change
from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.adding import plan_sync
from yoloinject.plan.apply import keep_owner, locked
from yoloinject.plan.moving import forwarder
from yoloinject.plan.wiring import unwire
from yoloinject.tables import ShownAsTable, Table

SCRATCH = ".yoloinject-upgrade"
PREVIOUS = "ultralytics-before-upgrade"
FORCE = "With --force, the old copy is kept as a zip file, and you can make your edits again."


@dataclass(frozen=True)
class Upgrade(ShownAsTable):
    old_version: str
    new_version: str
    wiring: Injection  # of the modules, in the new copy
    backup: Path | None  # the old copy, where it may have held the user's edits

    def table(self) -> Table:
        rows = [("upgrade", f"{self.old_version} to {self.new_version}"), *self.wiring.table().rows]
        if self.backup:
            rows.append(("backup", shown(self.backup)))
        return Table(("", shown(self.wiring.package)), rows)


def upgrade(run: Run, *, force: bool) -> Upgrade:
    package, root = run.package, run.package.parent
    if not made_by_init(package):
        raise Refusal(
            f"{shown(root)} was not made by `yoloinject init`", "Upgrade it with git, then run `yoloinject sync`."
        )
    if Path.cwd().resolve().is_relative_to(package):
        raise Refusal(f"the current folder is inside {package}, which an upgrade replaces", f"Run this from {root}.")
    source = installed_package(run.python)

    with locked(package):
        old = Checkout(package)
        old_version, objection = old.version, _objection(old)
        if objection and not force:
            raise Refusal(objection, FORCE)
        if (root / PREVIOUS).exists():
            raise Refusal(f"an interrupted upgrade has left {shown(root / PREVIOUS)}", "Delete it or move it away.")
        scratch = root / SCRATCH
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed run has left
        try:
            new = copy_installed(source, scratch)
            for path in _our_files(old):
                copy = new / path.relative_to(package)
                copy.parent.mkdir(exist_ok=True)  # an older release may have no nn/modules folder
                shutil.copy(path, copy)
            wiring = carry_out(replace(run, package=new), plan_sync)
            warnings = restart_warnings(package)
            backup = _back_up(old) if objection else None
            _swap(scratch, root)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    changes = [replace(change, path=package / change.path.relative_to(new)) for change in wiring.changes]
    notes = [note.replace(shown(new), shown(package)) for note in wiring.notes]
    wiring = replace(wiring, package=package, changes=changes, notes=notes, warnings=wiring.warnings + warnings)
    return Upgrade(old_version, Checkout(package).version, wiring, backup)


def _our_files(checkout: Checkout) -> list[Path]:
    forwarders = [path for key in checkout.records if (path := forwarder(checkout, key))]
    return [*forwarders, *(record.path for record in checkout.records.values())]


def _objection(checkout: Checkout) -> str | None:
    """Say what an upgrade would lose, if anything."""
    if lost := checkout.traces.keys() - checkout.records.keys():
        raise Refusal(f"the file of the module {min(lost)} has been deleted", "Run `yoloinject sync` first.")
    try:
        made = msgspec.json.decode((checkout.package.parent / CHECKSUMS).read_bytes(), type=dict[str, str])
    except (OSError, msgspec.MsgspecError):
        return f"this copy has no readable {CHECKSUMS}, so your edits in it cannot be found"
    try:
        changes = unwire(checkout, checkout.injected_keys, force=False)
    except Refusal as refusal:
        return refusal.cause
    changes += [Change(path, path.read_bytes(), None) for path in _our_files(checkout)]
    now = checksums(checkout.with_changes(changes))
    edited = sorted(name for name in made.keys() | now.keys() if made.get(name) != now.get(name))
    if not edited:
        return None
    listed = ", ".join(edited[:5]) + (f" and {len(edited) - 5} more" if len(edited) > 5 else "")
    return f"you have changed {listed} in {shown(checkout.package.parent)}, and an upgrade would lose that"


def _back_up(checkout: Checkout) -> Path:
    root = checkout.package.parent
    names = (root / f"ultralytics-backup-{number}" for number in itertools.count(1))
    name = next(name for name in names if not name.with_suffix(".zip").exists())
    backup = Path(shutil.make_archive(str(name), "zip", root, checkout.package.name))
    with zipfile.ZipFile(backup, "a") as archive:
        archive.write(root / "pyproject.toml", "pyproject.toml")
    keep_owner(backup, like=root)
    return backup


def _swap(scratch: Path, root: Path) -> None:
    """Put the new package, and what describes it, in the place of the old."""
    for path in scratch.rglob("*"):
        keep_owner(path, like=root)
    package, previous = root / "ultralytics", root / PREVIOUS  # not in the scratch folder, which a later run clears
    package.rename(previous)
    try:
        (scratch / "ultralytics").rename(package)
    except BaseException:
        previous.rename(package)
        raise
    for file in filter(Path.is_file, sorted(scratch.iterdir())):
        file.replace(root / file.name)
    previous.rename(scratch / PREVIOUS)
