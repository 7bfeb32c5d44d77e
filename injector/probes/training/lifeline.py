"""End this process when the one that started it is gone, even if that one was killed outright."""

from __future__ import annotations

import contextlib
import os
import threading
import time

import psutil  # type: ignore[import-untyped, unused-ignore]


def die_with(pid: int) -> None:
    threading.Thread(target=_watch, args=(psutil.Process(pid),), daemon=True).start()


def _watch(owner: psutil.Process) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)  # torch's loader workers watch this process in the same way
