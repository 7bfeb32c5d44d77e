import pytest

from tests.study.made_up import made_up_study, made_up_summary
from yoloinject.study.costs import Costs
from yoloinject.study.formats import as_terminal
from yoloinject.study.layout import Layout
from yoloinject.study.measures import common_measures, headline
from yoloinject.study.reports import write_reports
from yoloinject.study.summary import summarise


def words(text):
    return " ".join(text.split())


def test_the_table_gives_means_intervals_and_verdicts(tmp_path):
    scores = {"base": [0.49, 0.50, 0.51], "same": [0.50, 0.51, 0.52], "better": [0.54, 0.55, 0.56]}
    text = words(as_terminal(made_up_summary(tmp_path, scores)))
    assert "base 3 50.00 ± 1.00 baseline" in text
    assert "same 3 51.00 ± 1.00 +1.00 -1.27 to +3.27 no detectable difference" in text  # 2.776 × √(2/3) = 2.27
    assert "better 3 55.00 ± 1.00 +5.00 +2.73 to +7.27 higher" in text
    assert "base 2,590,035 6.50 20.00 50.0 1,234" in text


def test_one_seed_concludes_nothing(tmp_path):
    text = words(as_terminal(made_up_summary(tmp_path, {"base": [0.1], "other": [0.9]})))
    assert "other 1 90.00 +80.00 n/a nothing can be concluded" in text
    assert "With one seed nothing can be concluded" in text


@pytest.mark.parametrize(
    ("error", "cure"),
    [
        ("Diverged: the loss became nan in epoch 2", "amp=False"),
        ("OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "lower batch"),
        ("RuntimeError: DefaultCPUAllocator: can't allocate memory", "lower batch"),
        ("the process ended with status -9 1/100 0G 3.1", "RAM"),  # with the log's last line
        ("RuntimeError: DataLoader worker (pid(s) 71) exited unexpectedly", "Lower workers"),
        ("FileNotFoundError: Caught FileNotFoundError in DataLoader worker process 0", "data set"),
        ("KeyError: 3", "log.txt"),
    ],
)
def test_a_failed_run_is_left_out_and_reported_with_its_cure(tmp_path, error, cure):
    summary = made_up_summary(tmp_path, {"base": [0.4, 0.5, 0.6], "other": [0.2, error, 0.4]})
    assert summary.results[1].scores[summary.headline].mean == pytest.approx(30)
    [failure] = summary.failures
    assert (failure.model, failure.seed) == ("other", 1) and cure in failure.cure
    assert f"Seed 1 of other failed and is left out: {error}" in as_terminal(summary)


@pytest.mark.parametrize("scores", [{"a": ["Boom"], "b": [0.5]}, {"a": [0.5], "b": ["Boom"]}, {"a": ["Boom"] * 2}])
def test_reports_are_written_whatever_failed(tmp_path, scores):
    page = write_reports(made_up_study(tmp_path, {}), made_up_summary(tmp_path, scores))
    assert "Boom" in page.read_text(encoding="utf-8")


def test_only_the_models_and_seeds_asked_for_are_reported(tmp_path):
    study = made_up_study(tmp_path, {"a": [0.1, 0.2, 0.9], "b": [0.5] * 3, "c": [0.3, 0.4, 0.9]})
    report = summarise(study, Layout.of("ca"), 2, "val", Costs()).as_json()
    assert [(model["name"], model["seeds"]) for model in report["models"]] == [("c", [0, 1]), ("a", [0, 1])]
    assert report["models"][1]["metrics"]["mAP50-95"]["difference"]["estimate"] == pytest.approx(-20)


@pytest.mark.parametrize(
    ("task", "keys", "label"),
    [
        ("segment", ["mAP50-95(B)", "mAP50-95(M)"], "mAP50-95 (mask)"),
        ("pose", ["mAP50-95(B)", "mAP50-95(P)"], "mAP50-95 (pose)"),
        ("classify", ["accuracy_top1", "accuracy_top5"], "Top-1"),
    ],
)
def test_each_task_is_judged_by_its_own_metric(task, keys, label):
    measures = common_measures([{"metrics": dict.fromkeys(keys), "sizes": {}, "classes": {}}], task, [])
    assert headline(measures, task).label == label
