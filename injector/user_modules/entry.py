"""Build the entry for a user's own file or folder."""

from dataclasses import replace
from pathlib import Path

import msgspec

from yoloinject.catalogue.entries import Entry
from yoloinject.catalogue.losses import LOSSES
from yoloinject.catalogue.manifest import Manifest, RowClass
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.source import Source
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.plan.injected import stored_entry
from yoloinject.plan.scopes import add_prefix
from yoloinject.slots import slot_named
from yoloinject.slots._own_loss import loss_functions
from yoloinject.user_modules.earlier import (
    earlier_record,
    has_same_code,
    has_same_options,
    is_same_file,
    lasting_settings,
    source_digest,
)
from yoloinject.user_modules.infer import OwnFile
from yoloinject.user_modules.keys import key_for
from yoloinject.user_modules.kinds import READERS
from yoloinject.user_modules.kinds._reader import Offer, Reader, Reading
from yoloinject.user_modules.reading import read_file
from yoloinject.user_modules.repairs import ensure_forward_runs, split_forwards
from yoloinject.user_modules.tidy import edited, laid_out, read_tidy
from yoloinject.user_modules.trial_run import NoTrial, TrialRun
from yoloinject.user_modules.words import OwnOptions


def entry_from_file(path: Path, checkout: Checkout, python: Path, own: OwnOptions, *, run: bool) -> tuple[Entry, str]:
    """Return the entry, and some lines that say what was found. Without `run`, none of the user's code runs."""
    tidied = read_tidy(path, checkout, python, [own.class_name] if own.class_name else [])
    file = OwnFile(tidied.source, checkout)
    record = earlier_record(path, checkout, own.key)
    earlier = record.manifest if record else None
    kept = record if record and is_same_file(record, path, checkout) else None
    still_set = lasting_settings(kept, own, file.source) if kept else ()
    own = replace(own, settings=(*still_set, *own.settings))
    digest = source_digest(file.source)
    if kept and earlier and earlier.tried_source == digest and has_same_options(kept, own, exactly=run):
        return stored_entry(kept), ""

    trial = TrialRun(checkout, python) if run else None
    try:
        reading = read_file(file, own, trial, earlier)
    except NoTrial:  # the verification will say why, or find that this file repairs the checkout
        trial, reading = None, read_file(file, own, None, earlier)
    rows = tuple(each.row for each in reading.accepted)
    key = own.key or key_for(path, rows[0], checkout)
    manifest = msgspec.structs.replace(
        reading.manifest,
        title=rows[0].name,
        summary=f"From {path.name}.",
        classes=rows,
        settings=own.settings,
        tried_source=digest if trial and not _could_be_guessed(file, own, earlier, reading) else "",
    )
    entry = Entry(key, manifest, path, laid_out(path, _injected_copy(file, reading)))
    if kept and not run and has_same_options(kept, own, exactly=False) and has_same_code(kept, entry, checkout):
        entry = stored_entry(kept)
    notes = [f"It keeps {each} from an earlier `add`. --set changes that." for each in still_set]
    notes += [*_changed_kinds(earlier, entry), *tidied.notes]
    return entry, "\n  ".join([_findings(path, key, reading), *notes])


def _changed_kinds(earlier: Manifest | None, entry: Entry) -> list[str]:
    """parse_model reads the values in a row by the kind of its class."""
    was = {row.name: row.slot for row in earlier.classes} if earlier else {}
    return [
        f"{row.name} was of the kind `{was[row.name]}`. Write its yamls again: the old ones may give it wrong values."
        for row in entry.manifest.classes
        if was.get(row.name, row.slot) != row.slot
    ]


def _could_be_guessed(file: OwnFile, own: OwnOptions, earlier: Manifest | None, reading: Reading) -> bool:
    """Then nothing need be noted, and `add` writes just what its dry run has shown."""
    try:
        guess = read_file(file, own, None, earlier)
    except Refusal:
        return False
    guessed, found = ([(each.row.name, each.row.slot) for each in either.accepted] for either in (guess, reading))
    return guessed == found and (guess.splices, guess.code) == (reading.splices, reading.code)


def _injected_copy(file: OwnFile, reading: Reading) -> str:
    for each in reading.accepted:
        ensure_forward_runs(file, each.row.name)
    for name in reading.wrapped:
        if taken := file.classes.get(f"_{name}") or file.functions.get(f"_{name}"):
            cause = (
                f"{file.source.at(taken.lineno)}: {name} needs a wrapper, and the file already uses the name _{name}"
            )
            raise Refusal(cause, f"Rename _{name}.")
    source = edited(file.source, [*split_forwards(file), *reading.splices])
    text = add_prefix(source, "_", reading.wrapped) if reading.wrapped else source.text
    return text.rstrip("\n") + f"\n\n\n{reading.code}" if reading.code else text


def _findings(path: Path, key: str, reading: Reading) -> str:
    names = ", ".join(each.row.name for each in reading.accepted)
    lines = [f"{shown(path)}: injecting {names} as {key}."]
    for each in reading.accepted:
        row = each.row
        meaning = f"a version of {row.parent}" if row.parent else slot_named(row.slot).meaning
        line = f"  {row.name} is of the kind `{row.slot}` ({meaning}), since {each.evidence}."
        lines.append(f"{line} A trial run must still confirm {each.unconfirmed}." if each.unconfirmed else line)
        lines += [f"    {note}" for note in each.notes]
    lines += [f"  {name} is left out: {refusal}" for name, refusal in reading.declined.items()]
    return "\n".join(lines)


def entry_from_folder(
    entry: Entry, checkout: Checkout, python: Path, key: str | None, *, run: bool
) -> tuple[Entry, str]:
    """Return the entry, and some lines that say how its code was tidied."""
    if entry.bundled:
        return entry, ""
    if entry.manifest.stock_blocks:
        cause = f"{shown(entry.path.parent)}: [[stock_blocks]] is only for the catalogue"
        raise Refusal(cause, "Delete it. To use a stock block, give its name to `yaml --module`.")
    if not entry.manifest.classes:
        folder, option = entry.path.parent, "--neck" if entry.manifest.neck else "--head"
        raise Refusal(
            f"{shown(folder)} has no code to add", f"Give it to `yoloinject yaml`: {command_line(option, folder)}"
        )
    if loss_functions(entry.manifest) and LOSSES not in entry.manifest.needs:
        cause = f"{shown(entry.path.parent)} has a loss, which only the catalogue's losses can call"
        raise Refusal(cause, f'Add the line needs = ["{LOSSES}"] at the top of its manifest.toml.')
    key = key or key_for(entry.path.parent, entry.manifest.classes[0], checkout)
    tidied = read_tidy(entry.path, checkout, python, entry.manifest.class_names)
    said = "\n  ".join([f"{shown(entry.path)}:", *tidied.notes]) if tidied.notes else ""
    manifest, source = entry.manifest, tidied.source
    digest = source_digest(Source.of_text(source.path, f"{source.text}\n# {manifest!r}"))
    record = checkout.records.get(key)
    is_tried = record and record.manifest and record.manifest.tried_source == digest
    if record and is_tried and is_same_file(record, entry.path.parent, checkout):
        return stored_entry(record), ""  # what a trial run has found must not give way to a guess
    for reader in READERS:
        if rows := [row for row in manifest.classes if row.slot in reader.kinds and slot_named(row.slot).needs_wrapper]:
            file = OwnFile(source, checkout)
            reading = _read_rows(reader, file, rows, TrialRun(checkout, python) if run else None)
            manifest = _with_rows(manifest, rows, reading)
            source = Source.of_text(source.path, _injected_copy(file, reading))
    if run and any(row.reads for row in manifest.classes):
        manifest = msgspec.structs.replace(manifest, tried_source=digest)
    return replace(entry, key=key, manifest=manifest, tidied=laid_out(entry.path, source.text)), said


def _read_rows(reader: Reader, file: OwnFile, rows: list[RowClass], trial: TrialRun | None) -> Reading:
    """The manifest names the classes and their kind. That kind's reader supplies the code around them."""
    names = [row.name for row in rows]
    if lacking := set(names) - {*file.classes, *file.functions}:
        cause = f"{file.source.at(1)}: the manifest names the class {min(lacking)}, and this file does not have it"
        raise Refusal(cause, "Correct one of them.")
    reading = reader.read(Offer(file, names, OwnOptions(names[0], rows[0].slot), trial))
    if reading.declined:
        raise next(iter(reading.declined.values()))
    if not reading.accepted:
        raise Refusal(f"{file.source.at(1)}: {names[0]} is not of the kind `{rows[0].slot}`", "Correct the manifest.")
    return reading


def _with_rows(manifest: Manifest, old: list[RowClass], reading: Reading) -> Manifest:
    # `strides` is left out, since it would differ with and without a trial run.
    read = [msgspec.structs.replace(each.row, strides=()) for each in reading.accepted]
    first = manifest.classes.index(old[0])
    later = [row for row in manifest.classes[first:] if row not in old]
    classes = (*manifest.classes[:first], *read, *later)
    needs = tuple(dict.fromkeys((*manifest.needs, *reading.manifest.needs)))
    return msgspec.structs.replace(manifest, classes=classes, needs=needs)
