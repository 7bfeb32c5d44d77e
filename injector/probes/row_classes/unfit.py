"""Why one way to call a class has failed, and how far it came."""

from __future__ import annotations

import contextlib
import enum
from typing import Any, Callable, Iterator

from ..messages.in_use import Topic
from ..target import describe


class Stage(enum.IntEnum):
    """Of several failed ways, the one that came furthest explains the most."""

    BUILDING = 0
    RUNNING = 1
    OUTPUT = 2
    OTHER_SIZES = 3
    OTHER_CHANNELS = 4
    IN_USE = 5


class Unfit(Exception):
    def __init__(self, stage: Stage, reason: str, topic: Topic = "other") -> None:
        super().__init__(reason)
        self.stage = stage
        self.topic: Topic = topic


@contextlib.contextmanager
def failing(stage: Stage, what: str, topic: Topic = "other") -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise Unfit(stage, f"{what}: {describe(error)}", topic) from None


def works(action: Callable[..., object], *arguments: Any) -> bool:
    try:
        action(*arguments)
    except Unfit:
        return False
    return True
