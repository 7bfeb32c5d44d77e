"""The messages of `trial_run`."""

from __future__ import annotations

from typing import TypedDict

from . import Config, Probe

USUAL_SIZE = 640


class Candidate(TypedDict):
    config: Config
    strides: list[float | None]  # that each row's output must have; None where any will do
    validates_on_rectangles: bool


class TrialRunRequest(TypedDict):
    candidates: list[Candidate]


class Ran(TypedDict, total=False):
    error: str  # none, if the model runs
    row: int | None  # that failed, if that is known
    built: bool  # ultralytics also runs a model while it builds it
    rectangle: list[int]  # the image on which it failed, if it runs at the usual size
    least_size: int | None  # of the image, if the model cannot take the smallest that its strides allow


# The answer ends with the first model that runs.
TRIAL_RUN: Probe[TrialRunRequest, list[Ran]] = Probe("trial_run")
