"""The messages of the probes in `training/`."""

from __future__ import annotations

from typing import Any, Dict, Literal, TypedDict, Union

from . import Config, Probe

Arguments = Dict[str, Any]  # the trainer's own


class PreflightRequest(TypedDict):
    configs: list[Config]
    baseline: Config  # `freeze=` counts the layers of this model
    baseline_head: int  # the number of its last layer
    hosts: dict[str, str]  # the stock block that each injected block is a variant of
    data: str
    arguments: Arguments
    weights: str | None  # as the user named them
    audit: bool  # whether to find out how the trainer treats each model when it is left to itself


class ModelHashes(TypedDict):
    layers: str  # the names and shapes of its tensors
    structure: str  # its classes, with their options
    packages: dict[str, str]  # the version of each package that has layers in it, torch and ultralytics aside


class Audit(TypedDict):
    """What the trainer does to a model when it is left to itself."""

    other_learning_rates: bool
    resets_weights: bool
    frozen: list[str]


class BuiltModel(TypedDict):
    config: Config  # with the data set's classes, channels and keypoints
    hashes: ModelHashes
    classes: list[tuple[str, str]]  # the file and the name of each class of the checkout that it uses
    stride: int
    frozen: list[str]  # the tensors that it shares with the baseline's frozen layers
    audit: Audit | None


class SplitHashes(TypedDict):
    labelled_images: str
    extras: str  # masks, depth maps, and the settings that say how to read the labels


class UsableSplit(TypedDict):
    usable: Literal[True]
    images: int
    hashes: SplitHashes
    examples: list[str]  # a few of its images that have objects


class UnusableSplit(TypedDict):
    usable: Literal[False]
    fault: str


SplitFacts = Union[UsableSplit, UnusableSplit]


class Ready(TypedDict):
    outcome: Literal["ready"]
    task: str
    gpus: int
    mps: bool
    lacks_evaluator: bool
    versions: dict[str, str]
    weights: str | None  # their path, if they were found
    arguments: Arguments  # with the defaults
    names: list[str]
    splits: dict[str, SplitFacts]
    skipped: list[str]  # the trainer's line about each image that it leaves out
    models: list[BuiltModel]


class TooOld(TypedDict):
    outcome: Literal["too old"]


class TasksDiffer(TypedDict):
    outcome: Literal["tasks differ"]
    tasks: list[str]


PreflightAnswer = Union[Ready, TooOld, TasksDiffer]


class RunRequest(TypedDict):
    yaml_file: str
    config: Config
    data: str
    arguments: Arguments
    seed: int
    device: str
    weights: str | None
    baseline_head: int
    frozen: list[str]
    hashes: ModelHashes
    splits: dict[str, SplitHashes]


class Scores(TypedDict):
    metrics: dict[str, float]
    sizes: dict[str, float]
    classes: dict[str, float]  # by the class's number


class RunAnswer(TypedDict):
    scores: dict[str, Scores]  # by split
    curve: list[dict[str, float]]  # the loss and the metrics of each epoch
    seconds: float
    device: str
    amp: bool  # the trainer turns it off by itself where its own check fails
    gpu_memory_mb: float | None
    versions: dict[str, str]


class TimingRequest(TypedDict):
    configs: list[Config]
    imgsz: int
    batch: int
    device: str


class TimedModel(TypedDict):
    parameters: int
    gflops: float | None  # None where torch is too old to count
    latency_ms: float
    training_memory_mb: float | None


class TimingAnswer(TypedDict):
    models: list[TimedModel]
    conditions: str


PREFLIGHT: Probe[PreflightRequest, PreflightAnswer] = Probe("training.preflight")
RUN: Probe[RunRequest, RunAnswer] = Probe("training.run")
TIMING: Probe[TimingRequest, TimingAnswer] = Probe("training.timing")
