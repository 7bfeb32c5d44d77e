"""Write a plan: each file atomically, and all of them or none."""

import contextlib
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from yoloinject.console import shown
from yoloinject.errors import Refusal
from yoloinject.plan.changes import Change


def lock(package: Path) -> FileLock:
    """Return the lock to hold from reading a checkout to verifying it. Its file lies outside the checkout."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(package))).hexdigest()[:16]
    return FileLock(Path(tempfile.gettempdir(), f"yoloinject-{digest}.lock"), mode=0o666)


def ensure_writable(changes: Sequence[Change]) -> None:
    for change in changes:
        for path in filter(Path.exists, (change.path, change.path.parent)):
            # The mode counts even for root. On Windows it means nothing for a folder.
            marked = not path.stat().st_mode & stat.S_IWUSR and (path.is_file() or os.name != "nt")
            if marked or not os.access(path, os.W_OK):
                raise Refusal(f"{shown(path)} is read-only", "Make it writable, or work on a copy: `yoloinject init`.")


def apply(changes: Sequence[Change]) -> None:
    """Write the changes in order. If one fails, those before it are undone."""
    ensure_writable(changes)
    for change in changes:
        if (change.path.read_bytes() if change.path.exists() else None) != change.before:
            raise Refusal(f"{shown(change.path)} was changed by another program just now", "Run the command again.")
    # All the bytes go to disk before any file is replaced, so a full disk changes nothing.
    done: list[Change] = []
    try:
        for change in changes:
            _stage(change)
        for change in changes:
            _commit(change)
            done.append(change)
    except OSError:
        with contextlib.suppress(OSError):  # every prefix imports, so a failed undo breaks nothing either
            for change in reversed(done):
                _stage(change.reversed())
                _commit(change.reversed())
        raise
    finally:
        for change in changes:
            _staged(change).unlink(missing_ok=True)


def undo(changes: Sequence[Change]) -> None:
    apply([change.reversed() for change in reversed(changes)])


def _staged(change: Change) -> Path:
    # A fixed name: whatever a killed run has left is cleared by the next.
    return change.path.with_name(f".{change.path.name}.yoloinject")


def _stage(change: Change) -> None:
    staged = _staged(change)
    staged.unlink(missing_ok=True)
    if change.after is not None:
        with staged.open("xb") as file:
            file.write(change.after)
            file.flush()
            os.fsync(file.fileno())
        if change.path.exists():
            shutil.copymode(change.path, staged)


def _commit(change: Change) -> None:
    if change.after is None:
        change.path.unlink()
    else:
        _staged(change).replace(change.path)  # never in place: installers hard-link files between environments
