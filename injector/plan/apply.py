"""Write a plan: each file atomically, and all of them or none."""

import contextlib
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from yoloinject.checkout.files import Change
from yoloinject.checkout.locate import is_package
from yoloinject.console import shown
from yoloinject.errors import Refusal

STAGED_SUFFIX = ".yoloinject"


@contextlib.contextmanager
def locked(package: Path) -> Iterator[None]:
    """Hold a checkout from reading it to writing it, and clear away what a killed run has left."""
    # Linux lets nobody, not even root, open another user's lock in /tmp. Between users, `apply` notices a race.
    user = os.getuid() if hasattr(os, "getuid") else 0  # Windows gives each user a temporary folder
    digest = hashlib.sha256(os.fsencode(os.path.normcase(package))).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir(), f"yoloinject-{user}-{digest}.lock")):
        yield
        for folder in ("*", "nn/modules"):
            for leftover in package.glob(f"{folder}/.*.py{STAGED_SUFFIX}"):
                leftover.unlink(missing_ok=True)


def ensure_writable(changes: Sequence[Change]) -> None:
    for change in changes:
        file = _destination(change)
        for path in filter(Path.exists, (file, file.parent)):
            # The mode counts even for root. On Windows it means nothing for a folder.
            marked = not path.stat().st_mode & stat.S_IWUSR and (path.is_file() or os.name != "nt")
            if marked or not os.access(path, os.W_OK):
                raise Refusal(f"{shown(path)} is read-only", "Make it writable, or work on a copy: `yoloinject init`.")
        other = next(filter(is_package, file.parents), None)
        if change.path.is_symlink() and other and other not in change.path.parent.resolve().parents:
            raise Refusal(
                f"{shown(change.path)} is a link into another checkout, {other}, which the edit would break",
                "Put a copy of the file in place of the link, or work on a copy: `yoloinject init`.",
            )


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
    except (OSError, KeyboardInterrupt):
        with contextlib.suppress(OSError):  # every prefix imports, so a failed undo breaks nothing either
            for change in reversed(done):
                _stage(change.reversed())
                _commit(change.reversed())
        raise
    finally:
        for change in changes:
            _staged(change).unlink(missing_ok=True)


def _destination(change: Change) -> Path:
    """A symbolic link stays a link, and the file behind it gets the new text."""
    return change.path if change.after is None else change.path.resolve()


def _staged(change: Change) -> Path:
    file = _destination(change)
    return file.with_name(f".{file.name}{STAGED_SUFFIX}")


def _stage(change: Change) -> None:
    file, staged = _destination(change), _staged(change)
    staged.unlink(missing_ok=True)
    if change.after is None:
        return
    with staged.open("xb") as stream:
        stream.write(change.after)
        stream.flush()
        os.fsync(stream.fileno())
    keep_owner(staged, like=file if file.exists() else file.parent)
    if file.exists():
        shutil.copymode(file, staged)


def keep_owner(path: Path, like: Path) -> None:
    """Under sudo or in Docker, what we write must not become root's. Other users can keep only the group."""
    if hasattr(os, "chown"):
        owner = like.stat()
        with contextlib.suppress(OSError):  # some file systems have no owners
            os.chown(path, owner.st_uid if os.geteuid() == 0 else -1, owner.st_gid)


def _commit(change: Change) -> None:
    if change.after is None:
        change.path.unlink()
    else:
        # Never in place: installers hard-link files between environments.
        _staged(change).replace(_destination(change))
