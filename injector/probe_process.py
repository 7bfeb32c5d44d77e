"""Start a probe in the user's Python. Every probe is started here.

Ray's workers receive this file by value and may lack yoloinject, so it imports only the standard library.
"""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Failed:
    """The probe gave no answer."""

    error: str  # one line


def environment(package: Path) -> dict[str, str]:
    """Return this process's environment, with the package first on the import path."""
    path = filter(None, (str(package.parent), os.environ.get("PYTHONPATH")))
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path)}


class Process(Generic[Answer]):
    """A running probe, which keeps its log in `folder`.

    Unless it is `online`, as training is, it reaches neither the network nor the user's ultralytics settings.
    `planned` gives the text of files that are not written yet: the probe imports it in place of what is on disk.
    """

    def __init__(
        self,
        probe: str,
        request: Mapping[str, object],
        folder: Path,
        *,
        python: Path,
        probes: Path,
        package: Path,
        online: bool = False,
        planned: Mapping[str, str] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.folder = folder = folder.absolute()
        self.progress = 0.0
        order = {
            "probe": probe,
            "request": request,
            "package": str(package),
            "owner": os.getpid(),
            "online": online,
            "planned": planned or {},
        }
        (folder / "request.json").write_text(json.dumps(order), encoding="ascii")
        with (folder / "log.txt").open("wb") as log:
            self._child = subprocess.Popen(
                [python, probes / "launch.py", folder],
                env={**environment(package), **(variables or {}), "PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def poll(self) -> Answer | Failed | None:
        """Bring `progress` up to date, and return the answer if the probe has ended."""
        if self._child.poll() is not None:
            return self.wait()
        if (self.folder / "progress").exists():  # empty for a moment whenever it is rewritten
            self.progress = float((self.folder / "progress").read_text(encoding="ascii") or self.progress)
        return None

    def wait(self, timeout: float | None = None) -> Answer | Failed:
        try:
            status = self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.stop()
            return Failed(f"no answer within {timeout:.0f} s")
        answer = self._answer(status)
        for name in ("request.json", "answer.json", "progress"):
            (self.folder / name).unlink(missing_ok=True)
        return answer

    def stop(self) -> None:
        self._child.kill()
        self._child.wait()

    def _answer(self, status: int) -> Answer | Failed:
        file = self.folder / "answer.json"
        if not file.exists() or not file.stat().st_size:
            log = (self.folder / "log.txt").read_text(encoding="utf-8", errors="replace")
            last_words = log.strip().rpartition("\n")[2][-300:]
            return _failed(f"the process ended with status {status} {last_words}")
        reply = json.loads(file.read_text(encoding="ascii"))
        if "error" in reply:
            return _failed(reply["error"])
        answer: Answer = reply["result"]
        return answer


def _failed(message: str) -> Failed:
    return Failed(re.sub(r"\x1b\[[\d;]*[mK]", "", message).strip())  # ultralytics colours its messages
