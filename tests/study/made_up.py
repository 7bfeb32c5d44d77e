"""Studies with made-up scores, for whatever comes after training."""

from msgspec.structs import replace

from yoloinject.study.consistency import admit
from yoloinject.study.costs import Costs, ModelCost
from yoloinject.study.folder import Study
from yoloinject.study.layout import Layout
from yoloinject.study.records import (
    Baseline,
    DataSet,
    FailedRun,
    Fingerprints,
    ScoredRun,
    StoredModel,
    StudySettings,
)
from yoloinject.study.summary import summarise

SETTINGS = StudySettings(
    task="detect",
    versions={"ultralytics": "8.4.190", "torch": "2.9.0"},
    training_code="a" * 64,
    weights=None,
    arguments={"epochs": 2, "imgsz": 64, "batch": 4},
    data=DataSet(["box"], {"train": 8, "val": 4}, {"train": "b" * 64, "val": "c" * 64}),
)
FINGERPRINTS = Fingerprints(files={"utils/loss.py": "a" * 64}, labels={"val": "a" * 64}, arguments={})
MODEL = StoredModel(
    {"scale": "n"},
    {"nn/modules/injected_se.py": "d" * 64},
    yaml="e" * 64,
    definitions={},
    structure="a" * 64,
    packages={"timm": "1.0"},
)
COST = ModelCost(parameters=2_590_035, gflops=6.5, latency_ms=20.0, training_memory_mb=1234.0)


def run(seed, score):
    """Make a run with this mAP50-95, or a failure with this error."""
    if isinstance(score, str):
        return FailedRun(seed, score)
    metrics = {"precision(B)": 0.9, "recall(B)": 0.8, "mAP50(B)": 0.7, "mAP50-95(B)": score}
    scores = {"val": {"metrics": metrics, "sizes": {"small": score / 2}, "classes": {"0": score}}}
    curve = [{"loss": 5.0, "mAP50-95(B)": 0.0}, {"loss": 4.0, **metrics}]
    return ScoredRun(seed, scores, curve, seconds=1.0, device="cpu", gpu_memory_mb=None, versions={"torch": "2.9.0"})


def enter(study, models, settings=SETTINGS, fingerprints=FINGERPRINTS):
    admit(study, settings, fingerprints, study.baseline or Baseline("base", MODEL.config), models)


def made_up_study(folder, scores, class_name="box"):
    study = Study(folder)
    folder.mkdir(exist_ok=True)
    enter(study, dict.fromkeys(scores, MODEL), replace(SETTINGS, data=replace(SETTINGS.data, names=[class_name])))
    for model, values in scores.items():
        for seed, score in enumerate(values):
            study.keep(model, run(seed, score), study.new_workspace(model, seed))
    return study


def made_up_summary(folder, scores, class_name="box", notes=(), layout=None):
    study = made_up_study(folder, scores, class_name)
    seeds = max(map(len, scores.values()))
    costs = Costs(dict.fromkeys(scores, COST), "a CPU")
    return summarise(study, layout or Layout.of(scores), seeds, "val", costs, notes)
