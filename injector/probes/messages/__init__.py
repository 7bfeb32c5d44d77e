"""What the tool and each probe say to each other, typed for both sides. One file for each probe or group of probes.

These files import only the standard library, and run on Python 3.8.
"""

from __future__ import annotations

from typing import Any, Dict, Generic, Mapping, TypeVar

Request = TypeVar("Request", bound=Mapping[str, object])
Answer = TypeVar("Answer")

Config = Dict[str, Any]  # the values of a model yaml, whose `scale` key names the scale
ON_TRIAL = "your_file"  # the module name of a user's file during a trial run
BROKEN_CHECKOUT = "the checkout does not import"


class Probe(Generic[Request, Answer]):
    """A module under `probes/` whose `main` takes a `Request` and returns an `Answer`. Both travel as JSON."""

    def __init__(self, name: str) -> None:
        self.name = name
