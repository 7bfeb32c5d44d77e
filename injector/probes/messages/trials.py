"""The messages of `check`'s three probes."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from . import Config, Probe

FaultKind = Literal[
    "raises",
    "no channels",
    "unchanged",
    "non-square",
    "small image",
    "batch of one",
    "loss",
    "not finite",
    "backward",
    "no gradient",
    "frozen",
    "hidden layers",
    "made in forward",
    "not repeatable",
    "optimizer",
    "muon",
    "not trained",
    "deep copy",
    "save",
    "reload",
    "inplace",
    "fuse",
    "fuse raises",
    "export mode",
    "export mode raises",
    "five axes",
    "channels-last",
    "half types",
    "half values",
    "autocast",
]
Format = Literal["onnx", "ncnn", "openvino", "torchscript"]  # as ultralytics' `format=` spells them
ExportStage = Literal["export", "load", "values"]


class TryJob(TypedDict):
    config: Config
    path: str | None  # the name to give ultralytics' own loader, if it is to load the model by name
    parents: dict[str, str]  # the stock block behind each derived one
    branches: list[list[str]]  # for each row, the branches of parse_model to try if it fails
    checkpoint: str  # where to save the model
    size: int


class TryRequest(TypedDict):
    jobs: list[TryJob]


class SeenRow(TypedDict):
    """What building showed of a row. None stands for what it did not get to see."""

    call: list[Any] | None  # what the parser passed to the class
    recorded_width: int | None  # the parser's `c2`
    shape: list[int] | None  # of the output, without the batch
    stride: float | None
    returns: str | None  # what the output is, where it is no tensor


class BuildFailure(TypedDict):
    row: int | None
    running: bool  # it arose in a forward pass, not in the parser
    error: str
    working_branches: list[str]  # those of the job with which the row builds and runs


class LoadedByName(TypedDict):
    error: str | None
    scale: str | None
    rows: list[list[Any]]  # without their arguments


class FoundFault(TypedDict):
    trial: str
    kind: FaultKind
    row: int | None
    detail: str


class TrialResults(TypedDict):
    passed: list[str]
    faults: list[FoundFault]
    untested: dict[str, str]  # what, and why
    saved: bool  # the checkpoint has been written
    quadratic_bytes: list[float]  # for each row, the memory that grows with the square of the map's area
    classes: list[list[str]]  # those inside each row
    gpus: int


class TriedModel(TypedDict):
    rows: list[SeenRow]
    loaded: LoadedByName | None
    failure: BuildFailure | None
    results: TrialResults | None  # None exactly if there is a failure


class TryAnswer(TypedDict):
    import_error: str | None
    models: list[TriedModel]


BUILD_AND_TRY: Probe[TryRequest, TryAnswer] = Probe("trials.build_and_try")


class ReloadRequest(TypedDict):
    checkpoints: list[str]
    configs: list[Config]  # the models to measure
    size: int
    batch: int


class RowCost(TypedDict):
    shape: list[int] | None
    parameters: int
    gflops: float | None


class ModelCost(TypedDict):
    """`check --json` prints this. None stands for a figure that could not be measured."""

    parameters: int | None
    gflops: float | None
    training_memory_mb: float | None
    rows: list[RowCost]  # empty if the model does not build
    threads: int
    errors: list[str]
    summary_gflops: float | None  # the figure that ultralytics prints
    summary_error: str  # the error that it hides, where it prints none
    latency_ms: float | None


class ReloadAnswer(TypedDict):
    reloads: list[FoundFault | None]
    costs: list[ModelCost]


RELOAD_AND_COST: Probe[ReloadRequest, ReloadAnswer] = Probe("trials.reload_and_cost")


class ExportJob(TypedDict):
    config: Config
    format: Format
    size: int


class ExportRequest(TypedDict):
    jobs: list[ExportJob]


class ExportOutcome(TypedDict):
    verdict: Literal["same", "untestable"] | ExportStage  # a stage is the one that went wrong
    row: int | None
    detail: str


EXPORT_AND_RUN: Probe[ExportRequest, list[ExportOutcome]] = Probe("trials.export_and_run")
