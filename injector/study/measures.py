"""The things that a run is scored on, under the names that a paper would use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from yoloinject.probes.messages.training import Scores

HEADLINES = {
    "detect": "mAP50-95(B)",
    "obb": "mAP50-95(B)",
    "segment": "mAP50-95(M)",
    "pose": "mAP50-95(P)",
    "classify": "accuracy_top1",
    "semantic": "mIoU",
    "depth": "delta1",
}
LABELS = {"precision": "Precision", "recall": "Recall", "accuracy_top1": "Top-1", "accuracy_top5": "Top-5"}
PARTS = {"B)": "box", "M)": "mask", "P)": "pose"}
ERRORS = {"abs_rel", "rmse", "silog"}  # depth's: the only scores that are not shares of a whole

NEAR_ZERO = 1.0  # in points


@dataclass(frozen=True)
class Measure:
    group: Literal["metrics", "sizes", "classes"]
    key: str
    label: str

    @property
    def factor(self) -> int:
        return 1 if self.key in ERRORS else 100

    def of(self, scores: Scores) -> float:
        return scores[self.group][self.key] * self.factor


def common_measures(runs: Sequence[Scores], task: str, names: list[str]) -> list[Measure]:
    """List the measures on which every one of these runs was scored."""
    if not runs:
        return []
    several_parts = task in ("segment", "pose")
    measures = [
        *(Measure("metrics", key, _label(key, several_parts)) for key in runs[0]["metrics"]),
        *(Measure("sizes", size, f"AP {size}") for size in runs[0]["sizes"]),
        *(Measure("classes", number, f"AP {names[int(number)]}") for number in runs[0]["classes"]),
    ]
    return [measure for measure in measures if all(measure.key in run[measure.group] for run in runs)]


def headline(measures: list[Measure], task: str) -> Measure:
    metrics = [measure for measure in measures if measure.group == "metrics"]
    return next((measure for measure in metrics if measure.key == HEADLINES.get(task)), metrics[-1])


def in_papers(measures: list[Measure], task: str) -> list[Measure]:
    """Return the headline and the metrics that go with it: for segmentation those of the masks, not of the boxes."""
    part = headline(measures, task).key.partition("(")[2]
    return [each for each in measures if each.group == "metrics" and each.key.partition("(")[2] == part]


def unlearnt_score(task: str, classes: int) -> float:
    """Return the headline score below which a model has learnt nothing. A classifier scores by guessing, too."""
    return NEAR_ZERO + 100 / classes if task == "classify" else NEAR_ZERO


def _label(key: str, several_parts: bool) -> str:
    name, _, part = key.partition("(")
    return LABELS.get(name, name) + (f" ({PARTS[part]})" if several_parts and part in PARTS else "")
