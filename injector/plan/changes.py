"""A plan is data. The dry run prints it and the real run writes it, so the two cannot disagree."""

import difflib
import io
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from yoloinject.catalogue.entries import Entry
from yoloinject.checkout.files import Change
from yoloinject.checkout.records import Record


@dataclass(frozen=True)
class Plan:
    changes: list[Change]  # in an order in which every prefix leaves a checkout that imports
    keys: list[str]  # the modules that it is about
    records: list[Record] = field(default_factory=list)  # the modules that are wired once it is applied
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # a proof settles them
    entries: Sequence[Entry] = ()  # those that were asked for
    replan: "Callable[[Sequence[Entry]], Plan] | None" = None  # makes the same plan for other versions of them
    lasting_warnings: list[str] = field(default_factory=list)  # no proof settles these


def chained(*steps: Iterable[Change]) -> list[Change]:
    """Join steps, each planned on the result of the one before, into one change for each file."""
    joined: dict[Path, Change] = {}
    for change in itertools.chain(*steps):
        first = joined.get(change.path, change)
        joined[change.path] = Change(change.path, first.before, change.after)
    return [change for change in joined.values() if change.before != change.after]


def unified_diff(changes: Iterable[Change], root: Path) -> list[bytes]:
    """Return the lines of a patch that `git apply` accepts in `root`."""
    patch = []
    for change in changes:
        name = os.fsencode(change.path.relative_to(root).as_posix())
        if b" " in name:
            name += b"\t"  # which ends the name, for git
        old = b"/dev/null" if change.before is None else b"a/" + name
        new = b"/dev/null" if change.after is None else b"b/" + name
        patch += diff_lines(change.before or b"", change.after or b"", old, new)
    return patch


def diff_lines(before: bytes, after: bytes, old_name: bytes, new_name: bytes) -> list[bytes]:
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, old_name, new_name)
    return [line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines]
