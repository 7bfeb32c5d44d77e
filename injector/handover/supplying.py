"""Plan to inject what some stored models need. A module is never supplied for its name alone."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from yoloinject.catalogue.entries import Entry, find_entry, is_bundled
from yoloinject.catalogue.names import entry_named
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.checkout.records import CATALOGUE
from yoloinject.checkout.traces import prefix_of
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.handover.likeness import difference
from yoloinject.handover.own_files import entry_as_it_was, file_for
from yoloinject.handover.pickles import Name
from yoloinject.handover.wanted import StoredModel, Wanted, read_stored
from yoloinject.plan.adding import injected_entry, plan_add
from yoloinject.plan.changes import Plan, chained
from yoloinject.plan.injected import code_digest
from yoloinject.plan.wiring import in_import_order
from yoloinject.user_modules.words import OwnOptions, is_path


@dataclass(frozen=True)
class _Supply:
    stored: StoredModel
    wanted: Wanted
    entry: Entry

    @property
    def prefix(self) -> str:
        given = self.wanted.prefix
        return prefix_of(self.entry.manifest, self.wanted.classes) if given is None else given


def plan_supply(
    checkout: Checkout, python: Path, models: Sequence[str], words: Sequence[str], own: OwnOptions, *, run: bool
) -> Plan:
    """`words` are the keys and the files that stand beside the models on the command line."""
    stored = [read_stored(checkout, word) for word in models]
    files = [word for word in words if is_path(word)]
    named = [entry_named(word) for word in words if word not in files]
    supplies, used = list[_Supply](), set[str]()
    for model in stored:
        missing = []
        for wanted in model.wanted:
            file = None if wanted.source == CATALOGUE else file_for(wanted, files)
            if file and not _is_the_catalogue_s(checkout, model, wanted, file):
                used.add(file)
                prepared = checkout.with_changes(_injected_first(checkout, supplies, [wanted]))
                entry = entry_as_it_was(prepared, python, file, wanted, model.rows, own, run=run)
                supplies.append(_Supply(model, wanted if wanted.is_stated else replace(wanted, prefix=None), entry))
            elif at_hand := _at_hand(checkout, model, wanted, named):
                supplies.append(_Supply(model, wanted, at_hand))
            else:
                missing.append(wanted)
        if missing:
            raise _not_at_hand(model, missing, [*models, *words])
    if spare := [file for file in files if file not in used]:
        raise Refusal(
            f"{spare[0]} has none of the classes that {models[0]} needs", "Leave it out, or add it by itself."
        )

    entries = {entry.key: entry for entry in named} | {each.entry.key: each.entry for each in supplies}
    return _plan(checkout, stored, supplies, list(entries.values()))


def _plan(
    checkout: Checkout, stored: Sequence[StoredModel], supplies: Sequence[_Supply], entries: Sequence[Entry]
) -> Plan:
    first = _injected_first(checkout, supplies, [each.wanted for each in supplies])
    plan = plan_add(checkout.with_changes(first), entries, prefixes=_prefixes(supplies))
    changes = chained(first, plan.changes)
    planned = checkout.with_changes(changes)
    plan = replace(plan, changes=in_import_order(planned, changes))
    for each in supplies:
        _check_same(planned, each)
    for model in stored:
        _check_complete(planned, model)
    changed = [
        each
        for each in supplies
        if each.wanted.code and each.wanted.code != code_digest(planned.records[each.entry.key])
    ]
    notes = [f"{each.stored.path.name} was written for another version of {each.wanted.source}." for each in changed]
    return replace(
        plan, notes=[*plan.notes, *notes], entries=entries, replan=partial(_plan, checkout, stored, supplies)
    )


def _injected_first(checkout: Checkout, supplies: Sequence[_Supply], importers: Sequence[Wanted]) -> list[Change]:
    """A user's file can be read only in a checkout that has the modules that it imports."""
    keys = {key for wanted in importers for key in wanted.imports}
    for each in reversed(supplies):
        if each.entry.key in keys:
            keys.update(each.wanted.imports)
    changes: list[Change] = []
    for each in supplies:
        if each.entry.key in keys:
            plan = plan_add(checkout.with_changes(changes), [each.entry], prefixes=_prefixes(supplies))
            changes = chained(changes, plan.changes)
    return changes


def _prefixes(supplies: Sequence[_Supply]) -> dict[str, str]:
    return {each.entry.key: each.prefix for each in supplies if each.wanted.classes or each.wanted.prefix}


def _is_the_catalogue_s(checkout: Checkout, model: StoredModel, wanted: Wanted, file: str) -> bool:
    """A file may have a class that is named like one of another module's in the checkpoint."""
    key = wanted.key or ""
    if wanted.source or not wanted.instances or not is_bundled(key) or Path(file).stem.lower() == key:
        return False
    supply = _Supply(model, wanted, find_entry(key))
    with contextlib.suppress(Refusal):
        plan = plan_add(checkout, [supply.entry], prefixes={key: supply.prefix})
        return not difference(checkout.with_changes(plan.changes), model, wanted, key)
    return False


def _at_hand(checkout: Checkout, model: StoredModel, wanted: Wanted, named: Sequence[Entry]) -> Entry | None:
    """Return the entry, if it is in the checkout or the catalogue and something shows it to be the right one."""
    key = wanted.key or ""
    trace = checkout.traces.get(key)
    if trace and trace.source and wanted.source not in (None, trace.source):
        raise Refusal(
            f"{shown(model.path)} needs {key} from {_spelt(wanted.source)}, and {shown(checkout.package)} has "
            f"another {key}, from {_spelt(trace.source)}",
            f"Run `yoloinject remove {key}` first, or make a second checkout with `yoloinject init FOLDER`.",
        )
    if record := checkout.records.get(key):
        if wanted.code and wanted.code != code_digest(record):
            raise Refusal(
                f"{shown(model.path)} was written for other code than the {record.source} in {shown(checkout.package)}",
                f"For the author's {record.source}, run `yoloinject remove {key}`, and then name that file too. If "
                'the code here is the one you mean, delete "code" from the `# needs:` line.',
            )
        return injected_entry(checkout, key)
    vouched_for = wanted.instances or any(entry.key == key for entry in named)  # `_check_same` looks at the instances
    if wanted.source == CATALOGUE or (wanted.source is None and is_bundled(key) and vouched_for):
        return find_entry(key)
    return None


def _not_at_hand(model: StoredModel, missing: Sequence[Wanted], words: Sequence[str]) -> Refusal:
    doubtful = [each for each in missing if not each.source and is_bundled(each.key or "")]
    if own := [each for each in missing if each not in doubtful]:
        files = [each.source or f"{each.key or each.classes[0].lower()}.py" for each in own]
        needs = [each.source or f"the file that defines {' and '.join(each.classes) or each.key}" for each in own]
        return Refusal(
            f"{shown(model.path)} has a module that is not from the catalogue, and needs {', and '.join(needs)}",
            f"Ask the model's author for it, and name it too: {command_line('yoloinject', 'add', *words, *files)}",
        )
    keys = [str(each.key) for each in doubtful]
    names = " and ".join(each.classes[0] if each.classes else str(each.key) for each in doubtful)
    return Refusal(
        f"{shown(model.path)} does not say whose {names} it uses, and people give different code the same name",
        "If it came with a .py file, name that file too. If it means the catalogue's, run "
        + command_line("yoloinject", "add", *words, *keys),
    )


def _check_same(planned: Checkout, supply: _Supply) -> None:
    key, wanted, model = supply.entry.key, supply.wanted, supply.stored
    if wanted.is_loss and (lacking := set(wanted.classes).difference(supply.entry.manifest.class_names)):
        raise Refusal(
            f"{shown(model.path)} needs the loss function {min(lacking)}, and {planned.records[key].source} has none",
            "Ask the model's author for the file that defines it, and name that file too.",
        )
    if not wanted.instances or not (how := difference(planned, model, wanted, key)):
        return
    source = _spelt(planned.records[key].source)
    command = command_line("yoloinject", "add", shown(model.path), "THAT_FILE.py")
    raise Refusal(
        f"{shown(model.path)} was not trained with the {key} from {source}: unlike that, it {how}",
        f"Ask the model's author for the file that it was trained with, and name it too: {command}",
    )


def _check_complete(planned: Checkout, model: StoredModel) -> None:
    """Refuse if the model would still not load, so that nothing is written for nothing."""
    lacking = [f"{name.name} in {name.module}" for name in model.others if not _exists(planned, name)]
    lacking += [name for name in model.rows if not planned.names.definition(planned.tasks, name)]
    if lacking:
        raise Refusal(
            f"{shown(model.path)} needs {lacking[0]}, which ultralytics {planned.version} does not have",
            "It comes from another release, or was pasted into ultralytics by hand. Ask the author for their checkout.",
        )


def _exists(checkout: Checkout, name: Name) -> bool:
    if f'"{name.module}.{name.name}"' in checkout.tasks.text:  # ultralytics renames it while loading
        return True
    stem = "/".join(name.module.split(".")[1:])
    for path in (f"{stem}.py", f"{stem}/__init__.py"):
        with contextlib.suppress(Refusal):
            return bool(checkout.names.bound(checkout.source(path), name.name.partition(".")[0]))
    return False


def _spelt(source: str | None) -> str:
    return "the catalogue" if source == CATALOGUE else str(source)
