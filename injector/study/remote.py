"""What runs on a Ray worker. It travels by value, as `probe_process.py` does, so a worker needs no yoloinject."""

import io
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from yoloinject.probe_process import Failed, Process

if TYPE_CHECKING:
    from yoloinject.probes.messages.training import RunAnswer, RunRequest


def pack(files: Mapping[str, Path]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as writer:
        for name, path in files.items():
            writer.write(path, name)
    return archive.getvalue()


def unpack(archive: bytes, folder: Path) -> None:
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)


def files_below(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}


class Worker:
    """One run, in a scratch folder on the worker's own disk."""

    def __init__(self, bundle: bytes, weights: bytes | None, package: str, probe: str, request: "RunRequest") -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="yoloinject-", ignore_cleanup_errors=True)
        root = Path(self.scratch.name).resolve()
        unpack(bundle, root)
        if weights:
            (root / "weights.pt").write_bytes(weights)
        (root / "run").mkdir()
        self.process: Process[RunAnswer] = Process(
            probe,
            {**request, "weights": str(root / "weights.pt") if weights else None},
            root / "run",
            python=Path(sys.executable),
            probes=root / "probes",
            package=root / "checkout" / package,
            online=True,
        )

    def poll(self) -> "tuple[float, RunAnswer | str | None, bytes]":
        """Return the progress and, at the end, the answer or the error, with all that the run wrote.

        The error is plain text: this side's `Failed` is a copy of the class, which the other side need not know.
        """
        answer = self.process.poll()
        if answer is None:
            return self.process.progress, None, b""
        archive = pack(files_below(self.process.folder))
        self.scratch.cleanup()
        return 1.0, answer.error if isinstance(answer, Failed) else answer, archive
