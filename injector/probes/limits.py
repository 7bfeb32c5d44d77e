"""Bound the time and the memory of a user's code. A wrong guess may ask for a 256 x 256 kernel."""

from __future__ import annotations

import _thread
import contextlib
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any, Iterator

from torch import nn

MAX_PARAMETERS = 100_000_000
MAX_MORE_BYTES = 4 * 2**30
WAITING = 6  # so many times the limit may pass on the clock, since the machine may be busy


class TooSlow(BaseException):
    """No `except Exception` in the user's code can catch it."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TooSlow after so many seconds of processor time."""
    done, started, clock = threading.Event(), time.process_time(), time.monotonic()

    def watch() -> None:
        while not done.wait(0.2):
            if time.process_time() - started > seconds or time.monotonic() - clock > WAITING * seconds:
                _thread.interrupt_main()

    def stop(*_: object) -> None:
        if not done.is_set():
            done.set()
            raise TooSlow

    signal.signal(signal.SIGINT, stop)  # Windows has no alarm signal
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


@contextlib.contextmanager
def parameter_limit() -> Iterator[None]:
    """Stop a constructor before it fills huge weights. Until they are filled, they take no memory."""
    register, total = nn.Module.register_parameter, 0

    def counting(module: nn.Module, name: str, parameter: Any) -> None:
        nonlocal total
        with contextlib.suppress(AttributeError, ValueError):  # None, or a lazy parameter
            total += parameter.numel()
        if total > MAX_PARAMETERS:
            raise MemoryError(f"it would have over {MAX_PARAMETERS:,} parameters")
        register(module, name, parameter)

    nn.Module.register_parameter = counting  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        nn.Module.register_parameter = register  # type: ignore[method-assign]


def limit_memory() -> None:
    """Let a huge tensor raise an error, where Linux would kill this process or another."""
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError, ValueError):  # no /proc, or a lower limit is set already
            pages = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[5])
            most = pages * resource.getpagesize() + MAX_MORE_BYTES
            resource.setrlimit(resource.RLIMIT_DATA, (most, resource.getrlimit(resource.RLIMIT_DATA)[1]))
