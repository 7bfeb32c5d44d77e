"""A checkout's files: those on disk, with the planned ones in front of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes | None = field(repr=False)  # None: the file does not exist
    after: bytes | None = field(repr=False)

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"

    def reversed(self) -> "Change":
        return Change(self.path, self.after, self.before)


class Files:
    def __init__(self, planned: Mapping[Path, bytes | None] | None = None) -> None:
        self.planned = dict(planned or {})  # None for a file that is to be deleted

    def exists(self, path: Path) -> bool:
        if path in self.planned:
            return self.planned[path] is not None
        return path.is_file()

    def size(self, path: Path) -> int:
        if path in self.planned:
            return len(self.planned[path] or b"")
        return path.stat().st_size

    def read(self, path: Path) -> bytes | None:
        if path in self.planned:
            return self.planned[path]
        return path.read_bytes() if path.is_file() else None

    def matching(self, folder: Path, pattern: str) -> list[Path]:
        """Return the files directly in a folder whose names match a glob pattern."""
        planned = (path for path in self.planned if path.parent == folder and path.match(pattern))
        return sorted(filter(self.exists, {*folder.glob(pattern), *planned}))
