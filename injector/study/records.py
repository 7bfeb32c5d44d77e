"""What a study folder stores. A field that the first release did not write has a default."""

from msgspec import Struct

from yoloinject.model.document import SECTIONS
from yoloinject.probes.messages import Config
from yoloinject.probes.messages.training import Arguments, Scores

FORMAT = 1

Hashes = dict[str, str]


class DataSet(Struct):
    names: list[str]
    images: dict[str, int]  # by split
    splits: Hashes


class StudySettings(Struct, rename={"training_code": "training code"}):
    """What all the runs of a study have in common."""

    task: str
    versions: dict[str, str]
    training_code: str
    weights: str | None  # their hash
    arguments: Arguments
    data: DataSet


class Fingerprints(Struct):
    """The finer hashes beside those of the settings."""

    files: Hashes  # each file of the training and validation code
    labels: Hashes  # by split: masks, depth maps, and the settings that say how to read the labels
    arguments: Hashes  # the files that arguments name, such as a teacher model


class Baseline(Struct):
    """The study's first baseline. The trainer's rules that go by a layer's number count its layers."""

    name: str
    config: Config

    @property
    def head(self) -> int:
        return sum(len(self.config.get(section) or []) for section in SECTIONS) - 1


class StoredModel(Struct, omit_defaults=True):
    config: Config
    sources: Hashes  # of `layers`, of each injected file, and of each other class as FILE:NAME
    yaml: str  # only a record: comments and line ends may change
    definitions: Hashes | None = None  # of everything in nn/ that its classes use
    structure: str | None = None
    frozen: str | None = None
    packages: dict[str, str] | None = None  # the version of each other package that has layers in it, such as timm
    backbone_weights: str | None = None  # their hash
    warnings: list[str] = []  # from the checks before its last training
    superseded: str = ""  # why some of its runs were put aside, if they were


class Index(Struct, omit_defaults=True):
    """study.json"""

    format: int
    yoloinject: str
    settings: StudySettings
    models: dict[str, StoredModel]
    baseline: Baseline | None = None
    fingerprints: Fingerprints | None = None


class ScoredRun(Struct):
    """result.json"""

    seed: int
    scores: dict[str, Scores]  # by split
    curve: list[dict[str, float]]
    seconds: float
    device: str
    gpu_memory_mb: float | None
    versions: dict[str, str]
    amp: bool | None = None
    like_baseline: bool = False  # whether the study chose its frozen tensors and learning rates, not the trainer


class FailedRun(Struct):
    """result.json"""

    seed: int
    error: str
    like_baseline: bool = False


StoredRun = ScoredRun | FailedRun
