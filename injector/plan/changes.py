"""A plan is data. The dry run prints it and the real run writes it, so the two cannot disagree."""

import difflib
import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from yoloinject.checkout.records import Record


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes | None  # None: the file does not exist
    after: bytes | None

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"

    def reversed(self) -> "Change":
        return Change(self.path, self.after, self.before)


@dataclass(frozen=True)
class Plan:
    changes: list[Change]  # in an order in which every prefix leaves a checkout that imports
    records: list[Record] = field(default_factory=list)  # the modules that are wired once it is applied
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def unified_diff(changes: Iterable[Change], root: Path) -> list[bytes]:
    """Return the lines of a patch that `git apply` accepts in `root`."""
    patch = []
    for change in changes:
        name = os.fsencode(change.path.relative_to(root).as_posix())
        name += b"\t" * (b" " in name)
        old = b"/dev/null" if change.before is None else b"a/" + name
        new = b"/dev/null" if change.after is None else b"b/" + name
        patch += diff_lines(change.before or b"", change.after or b"", old, new)
    return patch


def diff_lines(before: bytes, after: bytes, old_name: bytes, new_name: bytes) -> list[bytes]:
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, old_name, new_name)
    return [line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines]
