"""A probe that runs for a long time, online and with the user's own settings, and keeps a log.

Ray's workers receive this file by value and may lack yoloinject, so it imports only the standard library.
"""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Reply = dict[str, Any]  # either {"result": ...} or {"error": "one line"}


class Process:
    """Start a probe that writes into `folder`. It ends by itself if this process dies."""

    def __init__(
        self,
        probe: str,
        request: Mapping[str, object],
        folder: Path,
        *,
        python: Path,
        probes: Path,
        package: Path,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.folder = folder = folder.absolute()
        self.progress = 0.0
        place = {"package": str(package), "folder": str(folder), "owner": os.getpid(), "online": True}
        (folder / "request.json").write_text(json.dumps({**request, **place}), encoding="ascii")
        path = os.pathsep.join(filter(None, (str(package.parent), os.environ.get("PYTHONPATH"))))
        with (folder / "log.txt").open("wb") as log:
            self._child = subprocess.Popen(
                [python, probes / "launch.py", probe, folder / "request.json", folder / "answer.json"],
                env={**os.environ, **(variables or {}), "PYTHONPATH": path, "PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def poll(self) -> Reply | None:
        """Bring `progress` up to date, and return the reply if the probe has ended."""
        if self._child.poll() is not None:
            return self.wait()
        if (self.folder / "progress").exists():  # empty for a moment whenever it is rewritten
            self.progress = float((self.folder / "progress").read_text(encoding="ascii") or self.progress)
        return None

    def wait(self) -> Reply:
        status = self._child.wait()
        answer = self.folder / "answer.json"
        reply: Reply = {"error": f"the process ended with status {status}"}
        if answer.exists() and answer.stat().st_size:
            reply = json.loads(answer.read_text(encoding="ascii"))
        if "error" in reply:
            reply["error"] = re.sub(r"\x1b\[[\d;]*m", "", reply["error"])  # ultralytics colours its messages
        for name in ("request.json", "answer.json", "progress"):
            (self.folder / name).unlink(missing_ok=True)
        return reply

    def stop(self) -> None:
        self._child.kill()
        self._child.wait()
