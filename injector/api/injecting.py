"""`add`, `sync` and `remove`: plan, prove, and only then write."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from yoloinject.catalogue.entries import Entry, find_entry
from yoloinject.catalogue.losses import LOSSES, find_loss
from yoloinject.catalogue.manifest import KEY
from yoloinject.checkout.checkout import Checkout
from yoloinject.checkout.files import Change
from yoloinject.checkout.meanings import own_source
from yoloinject.console import command_line, shown
from yoloinject.errors import Refusal
from yoloinject.plan.adding import plan_add, plan_sync
from yoloinject.plan.changes import Plan, unified_diff
from yoloinject.progress import Progress, Step
from yoloinject.slots import all_slots
from yoloinject.tables import ShownAsTable, Table
from yoloinject.user_modules.words import OwnOptions, entry_for, is_file, is_path, is_stored_model

if TYPE_CHECKING:
    from yoloinject.plan.verify import Proof


@dataclass(frozen=True)
class Injection(ShownAsTable):
    """What `add`, `sync` or `remove` did to a checkout or, in a dry run, would do."""

    package: Path
    keys: list[str]  # the modules that it is about
    changes: list[Change]
    written: bool
    proof: "Proof | None"  # None where none was asked for
    notes: list[str]
    warnings: list[str]

    @property
    def verified(self) -> bool:
        return self.proof is not None and not self.proof.gap

    @property
    def patch(self) -> bytes:
        """Return the diff in each file's own encoding, as `git apply` takes it in the package's parent folder."""
        return b"".join(unified_diff(self.changes, self.package.parent))

    @property
    def diff(self) -> str:
        return self.patch.decode(errors="replace")

    def table(self) -> Table:
        rows = [
            (change.verb if self.written else f"would {change.verb}", shown(change.path)) for change in self.changes
        ]
        if self.proof:
            rows.append(("verified" if self.verified else "not verified", str(self.proof)))
        rows += [("note", note) for note in self.notes]
        rows += [("warning", warning) for warning in self.warnings]
        return Table(("", ", ".join(self.keys)), rows or [("", "Nothing to do.")])


@dataclass(frozen=True)
class Run:
    """How a plan is to be carried out."""

    package: Path
    python: Path
    dry_run: bool
    verify: bool
    progress: Progress

    @property
    def runs_code(self) -> bool:
        """Tell whether the code in a user's file may run."""
        return self.verify and not self.dry_run


def add(run: Run, words: Sequence[str], prefix: str | None, own: OwnOptions) -> Injection:
    words = separate_words(words)
    models = [word for word in words if is_stored_model(word)]
    if models and (prefix or own.key):
        raise Refusal(f"{models[0]} already says what its modules are called", "Leave out --prefix and --key.")
    _check_options([word for word in words if word not in models] or models, prefix, own)

    def make_plan(checkout: Checkout) -> Plan:
        if models:
            from yoloinject.handover.supplying import plan_supply

            others = [word for word in words if word not in models]
            return plan_supply(checkout, run.python, models, others, own, run=run.runs_code)
        entries: dict[str, Entry] = {}
        for word in words:
            entry, inferred = entry_for(word, checkout, run.python, own, run=run.runs_code)
            for each in _with_loss(word, entry, checkout):
                if entries.setdefault(each.key, each) != each:
                    raise Refusal(f"two of these modules have the key {each.key}", "Rename one of the files.")
            if inferred:
                run.progress(Step("read", inferred))  # now, since it may explain a failure
        plan_for = partial(plan_add, checkout, prefix=prefix)
        return replace(plan_for(list(entries.values())), entries=list(entries.values()), replan=plan_for)

    return carry_out(run, make_plan)


def own_settings(given: Mapping[str, object] | str | Sequence[str]) -> tuple[str, ...]:
    """Spell the values of `add --set` as Python does."""
    if not given:
        return ()
    from yoloinject.variants.settings import literal, parse_settings

    if not isinstance(given, Mapping):
        texts = parse_settings([given] if isinstance(given, str) else given)
        given = {name: literal(text) for name, text in texts.items()}
    return tuple(f"{name}={value!r}" for name, value in sorted(given.items()))


def sync(run: Run) -> Injection:
    return carry_out(run, plan_sync)


def remove(run: Run, words: Sequence[str], *, everything: bool, force: bool) -> Injection:
    from yoloinject.plan.removing import plan_remove
    from yoloinject.user_modules.keys import keys_meant_by

    words = separate_words(words)
    if bool(words) == everything:
        raise Refusal("name the modules to remove, or give --all", "`yoloinject status` lists them.")

    def make_plan(checkout: Checkout) -> Plan:
        meant = {word: keys_meant_by(word, checkout) for word in words}
        chosen = [key for key in checkout.injected_keys if everything or any(key in each for each in meant.values())]
        # Some may be gone already: the same command must finish a run that was interrupted.
        absent = [word for word, found in meant.items() if not found]
        if absent and not chosen:
            checkout.injected_key(absent[0])  # refuses, with the near matches
        warnings = [f"{word} is not injected, so there is nothing to remove." for word in absent]
        return replace(plan_remove(checkout, chosen, force=force), warnings=warnings)

    return carry_out(run, make_plan)


def carry_out(run: Run, make_plan: Callable[[Checkout], Plan]) -> Injection:
    with opened(run) as checkout:
        plan, proof = make_plan(checkout), None
        if run.dry_run:
            return unwritten(run, plan)

        from yoloinject.plan.apply import ensure_writable

        ensure_writable(plan.changes)
        if run.verify and plan.records:  # with no changes too: it may have been added with --no-verify
            from yoloinject.plan.working_part import prove_working_part

            run.progress(Step("verify", ", ".join(plan.keys)))
            plan, proof = prove_working_part(plan, checkout, run.python)
        return write_plan(run, plan, proof)


@contextmanager
def opened(run: Run) -> Iterator[Checkout]:
    """Read the checkout. In a real run, no other command can change it until the block ends."""
    if run.dry_run:
        yield Checkout(run.package)
        return

    from yoloinject.plan.apply import locked  # here, so that a dry run does not pay for it

    with locked(run.package):
        yield Checkout(run.package)


def unwritten(run: Run, plan: Plan) -> Injection:
    warnings = [*plan.warnings, *plan.lasting_warnings]
    return Injection(run.package, plan.keys, plan.changes, False, None, plan.notes, warnings)


def write_plan(run: Run, plan: Plan, proof: "Proof | None", outputs: Sequence[Change] = ()) -> Injection:
    """`outputs` are files outside the checkout. They are written together with the plan, or not at all."""
    from yoloinject.api.importing import restart_warnings
    from yoloinject.plan.apply import apply

    warnings = [] if proof and not proof.gap else plan.warnings
    if plan.changes:
        warnings = [*warnings, *plan.lasting_warnings, *restart_warnings(run.package)]
    apply([*plan.changes, *outputs])
    return replace(unwritten(run, plan), written=True, proof=proof, warnings=warnings)


def _with_loss(word: str, entry: Entry, checkout: Checkout) -> list[Entry]:
    """A word such as focal names a module and a loss. It adds both, unless the user's own module has that key."""
    if not entry.bundled or not find_loss(word):
        return [entry]
    return [find_entry(LOSSES)] if own_source(checkout, entry.key) else [entry, find_entry(LOSSES)]


def separate_words(words: Sequence[str]) -> list[str]:
    """Take `cot,sa` or `cot+sa` as two words, unless it is a path. The comma may be a Chinese one."""
    parts: list[str] = []
    for word in words:
        parts += [word] if Path(word).exists() else re.split(r"[,\uff0c]|\b\+\b", word)
    return [part for part in parts if part]


def _check_options(words: Sequence[str], prefix: str | None, own: OwnOptions) -> None:
    if not words:
        raise Refusal("name the modules to add", "`yoloinject list` shows them.")
    if recipes := [word for word in words if word.lower().endswith(".toml") and Path(word).name != "manifest.toml"]:
        raise Refusal(f"{recipes[0]} is a recipe", f"Run `{command_line('yoloinject', 'apply', recipes[0])}`.")
    if prefix and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,30}", prefix):
        raise Refusal(f"--prefix {prefix!r} cannot start a class's name", "Use letters and digits, as in --prefix My.")
    if (own.class_name or own.slot or own.settings) and sum(map(is_file, words)) != 1:
        raise Refusal("--class, --slot and --set describe one .py file of your own", "Add that file by itself.")
    if own.key is not None and sum(map(is_path, words)) != 1:
        raise Refusal("--key names one file or folder of your own", "Add that one by itself.")
    if own.key is not None and not KEY.fullmatch(own.key):
        raise Refusal(
            f"--key {own.key!r} is not a valid key", "Use a-z, digits and _, starting with a letter, as in my_gate."
        )
    if own.slot and own.slot not in (offered := [slot.name for slot in all_slots() if slot.suits_own_files]):
        raise Refusal(f"--slot {own.slot} is not a kind that a file can have", f"Choose from {', '.join(offered)}.")
