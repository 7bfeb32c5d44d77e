"""Ask each reader what it finds in a user's file, and join their answers."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec

from yoloinject.catalogue.manifest import Manifest
from yoloinject.console import shown
from yoloinject.errors import FailedTrial, Refusal, VerificationFailed, did_you_mean
from yoloinject.slots import slot_named
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.kinds import readers_for
from yoloinject.user_modules.kinds._reader import Offer, Reading
from yoloinject.user_modules.trial_run import TrialRun
from yoloinject.user_modules.words import OwnOptions


def read_file(file: OwnFile, own: OwnOptions, trial: TrialRun | None, earlier: Manifest | None = None) -> Reading:
    """Return all that the readers accept. Refuse a file of which they accept nothing."""
    names, whole = _names(file, own.class_name), Reading()
    claimed: set[str] = set()
    for reader in readers_for(own.slot):
        if names:
            reading = reader.read(Offer(file, names, own, trial, frozenset(claimed), earlier))
            claimed |= {*(each.row.name for each in reading.accepted), *reading.declined, *reading.helpers}
            names = [name for name in names if name not in claimed]
            whole = _joined(whole, reading)
    if not whole.accepted:
        raise _nothing_accepted(file, own, whole.declined)
    return whole


def _names(file: OwnFile, wanted: str | None) -> list[str]:
    known = [*file.classes, *file.functions]
    if wanted and wanted not in known:
        cure = f"{did_you_mean(wanted, known)} Correct --class."
        raise Refusal(f"{shown(file.source.path)} has no class {wanted}", cure)
    return [wanted] if wanted else file.candidates()


def _joined(first: Reading, second: Reading) -> Reading:
    declined = {**first.declined, **second.declined}
    if not second.accepted:
        return replace(first, declined=declined)
    accepted = [*first.accepted, *second.accepted]
    if len({slot_named(each.row.slot).is_row for each in accepted}) > 1:
        for each in second.accepted:
            cure = f"Add it by itself, with --class {each.row.name} and a --key of its own."
            declined[each.row.name] = Refusal("one module cannot hold both losses and layers", cure)
        return replace(first, declined=declined)
    return Reading(
        accepted,
        declined,
        manifest=_joined_manifest(first.manifest, second.manifest),
        splices=[*first.splices, *second.splices],
        wrapped=[*first.wrapped, *second.wrapped],
        code="\n\n".join(filter(None, (first.code, second.code))),
    )


def _joined_manifest(first: Manifest, second: Manifest) -> Manifest:
    """Join the lists and the tables. Of any other field, take the first value that is given."""
    empty, fields = Manifest("", ""), dict[str, object]()
    for name, ours in msgspec.structs.asdict(first).items():
        theirs = getattr(second, name)
        if isinstance(ours, tuple):
            fields[name] = (*ours, *(each for each in theirs if each not in ours))
        elif isinstance(ours, Mapping):
            fields[name] = {**theirs, **ours}
        elif ours == getattr(empty, name):
            fields[name] = theirs
    return msgspec.structs.replace(first, **fields)


def _nothing_accepted(file: OwnFile, own: OwnOptions, declined: Mapping[str, Refusal]) -> Refusal:
    path = shown(file.source.path)
    if any(isinstance(each, FailedTrial) for each in declined.values()):
        return VerificationFailed([str(each).rstrip(".") for each in declined.values()])
    if len(set(declined.values())) == 1:
        return next(iter(declined.values()))
    if declined:
        reasons = "".join(f"\n  {name}: {refusal}" for name, refusal in declined.items())
        return Refusal(f"nothing in {path} can be added", f"These are the reasons:{reasons}")
    if own.slot:
        return Refusal(f"{path} has nothing of the kind `{own.slot}`", "Leave out --slot, or give another --class.")
    return Refusal(f"{path} defines no torch module", "Give a file with a class that derives from nn.Module.")
