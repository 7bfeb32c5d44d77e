"""End this process when the one that started it is gone, even if that one was killed outright."""

from __future__ import annotations

import contextlib
import os
import threading
import time

import psutil  # type: ignore[import-untyped, unused-ignore]

from ..target import place


def exit_with_parent() -> None:
    threading.Thread(target=_watch, args=(psutil.Process(place().owner),), daemon=True).start()


def _watch(owner: psutil.Process) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)  # torch's loader workers watch this process in the same way
