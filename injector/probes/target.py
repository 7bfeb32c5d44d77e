"""Reach the target from inside a probe, whatever its package is called."""

from __future__ import annotations

import contextlib
import gc
import importlib
import sys
import traceback
from pathlib import Path
from typing import Any, Iterator, NamedTuple


class Place(NamedTuple):
    package: Path
    folder: Path  # where the probe may write
    owner: int  # the process that started it


_place = Place(Path("ultralytics"), Path(), 0)


def enter(place: Place) -> None:
    global _place
    _place = place


def place() -> Place:
    return _place


def load(module: str = "") -> Any:
    """Import the target, or one of its modules: `load("nn.tasks")`."""
    name = f"{_place.package.name}.{module}".rstrip(".")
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
    package = _place.package
    message = " ".join(str(error).split())[:300].rstrip(".")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if package in Path(frame.filename).parents]
    where = f" ({Path(frames[-1].filename).relative_to(package).as_posix()}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {message}{where}"
