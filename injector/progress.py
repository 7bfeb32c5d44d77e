"""How long work tells its caller where it is. The work itself never prints."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """One thing that has started or moved on, such as `train`, `4 of 6 runs on device 0`."""

    verb: str  # "warning" for something that the user should know before the work ends
    subject: str
    fraction: float | None = None  # from 0 to 1, for a step that is reported again as it goes


Progress = Callable[[Step], None]


def ignore(step: Step) -> None:
    """Take the place of a callback that was not given."""
