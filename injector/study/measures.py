"""The things that a run is scored on, under the names that a paper would use."""

from dataclasses import dataclass

from yoloinject.study.folder import Record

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


@dataclass(frozen=True)
class Measure:
    group: str  # metrics, sizes or classes
    key: str
    label: str

    @property
    def factor(self) -> int:
        return 1 if self.key in ERRORS else 100

    def of(self, scores: Record) -> float:
        return float(scores[self.group][self.key]) * self.factor


def measures_in(scores: Record, task: str, names: list[str]) -> list[Measure]:
    """List the measures in one run's scores."""
    several_parts = task in ("segment", "pose")
    return [
        *(Measure("metrics", key, _label(key, several_parts)) for key in scores["metrics"]),
        *(Measure("sizes", size, f"AP {size}") for size in scores["sizes"]),
        *(Measure("classes", number, f"AP {names[int(number)]}") for number in scores["classes"]),
    ]


def headline(measures: list[Measure], task: str) -> Measure:
    metrics = [measure for measure in measures if measure.group == "metrics"]
    return next((measure for measure in metrics if measure.key == HEADLINES.get(task)), metrics[-1])


def _label(key: str, several_parts: bool) -> str:
    name, _, part = key.partition("(")
    return LABELS.get(name, name) + (f" ({PARTS[part]})" if several_parts and part in PARTS else "")
