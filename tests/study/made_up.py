"""Studies with made-up scores, for whatever comes after training."""

import copy

from yoloinject.study.folder import Study
from yoloinject.study.summary import Cost, summarise

SETTINGS = {
    "task": "detect",
    "versions": {"ultralytics": "8.4.190", "torch": "2.9.0"},
    "training code": "a" * 64,
    "arguments": {"epochs": 2, "imgsz": 64, "batch": 4},
    "data": {"names": ["box"], "images": {"train": 8, "val": 4}, "splits": {"train": "b" * 64, "val": "c" * 64}},
    "weights": None,
}
MODEL = {"config": {"scale": "n"}, "sources": {"nn/modules/injected_se.py": "d" * 64}, "yaml": "e" * 64}
COST = Cost(parameters=2_590_035, gflops=6.5, latency_ms=20.0, training_memory_mb=1234.0)


def run(score):
    """Make a run with this mAP50-95, or a failure with this error."""
    if isinstance(score, str):
        return {"error": score}
    metrics = {"precision(B)": 0.9, "recall(B)": 0.8, "mAP50(B)": 0.7, "mAP50-95(B)": score}
    return {
        "scores": {"val": {"metrics": metrics, "sizes": {"small": score / 2}, "classes": {"0": score}}},
        "curve": [{"loss": 5.0, "mAP50-95(B)": 0.0}, {"loss": 4.0, **metrics}],
        "device": "cpu",
        "versions": {"torch": "2.9.0"},
    }


def made_up_study(folder, scores, class_name="box"):
    study = Study(folder)
    folder.mkdir(exist_ok=True)
    settings = copy.deepcopy(SETTINGS)
    settings["data"]["names"] = [class_name]
    study.admit(settings, dict.fromkeys(scores, MODEL), {})
    for model, values in scores.items():
        for seed, score in enumerate(values):
            study.keep(model, seed, run(score), study.new_workspace(model, seed))
    return study


def made_up_summary(folder, scores, class_name="box"):
    study = made_up_study(folder, scores, class_name)
    seeds = max(map(len, scores.values()))
    return summarise(study, list(scores), seeds, "val", dict.fromkeys(scores, COST), "a CPU")
