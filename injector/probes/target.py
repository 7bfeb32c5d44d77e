"""Reach the target from inside a probe, whatever its package is called."""

from __future__ import annotations

import contextlib
import gc
import importlib
import sys
import traceback
from pathlib import Path
from typing import Any, Iterator

_package = Path("ultralytics")


def choose(package: Path) -> None:
    global _package
    _package = package


def load(module: str = "") -> Any:
    """Import the target, or one of its modules: `load("nn.tasks")`."""
    name = f"{_package.name}.{module}".rstrip(".")
    with contextlib.nullcontext() if name in sys.modules else lasting_imports():
        return importlib.import_module(name)


@contextlib.contextmanager
def lasting_imports() -> Iterator[None]:
    """Hide what is imported here from the garbage collector, which would walk all of torch again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def describe(error: BaseException) -> str:
    """Put an exception in one line, with the last place in the target that it passed through."""
    message = " ".join(str(error).split())[:300].rstrip(".")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _package in Path(frame.filename).parents]
    place = f" ({Path(frames[-1].filename).relative_to(_package).as_posix()}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {message}{place}"
