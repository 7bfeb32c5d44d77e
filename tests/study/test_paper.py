"""The first table, in every format."""

import csv
import json
import shutil
import subprocess

import pytest

from tests.study.made_up import made_up_summary
from yoloinject.study.comparison import Comparison
from yoloinject.study.folder import Study
from yoloinject.study.formats import as_terminal
from yoloinject.study.layout import Layout, Row
from yoloinject.study.measures import common_measures, in_papers, unlearnt_score
from yoloinject.study.reports import write_reports
from yoloinject.study.tables import paper

STEPS = A, B, C = "C2f_50%", "注意力 α", "[é] & ~😀"
SCORES = {"base": [0.49, 0.50, 0.51], "a": [0.54, 0.55, 0.56], "abc": [0.53, 0.54, 0.55]}
ROWS = [Row("base", "base", ()), Row("+ A", "a", (A,)), Row("+ B", None, (A, B)), Row("+ C", "abc", STEPS)]


def reported(folder, scores):
    summary = made_up_summary(folder, scores, "[a]_1 $^ \\x *#", ["50% \\x"], Layout(ROWS, STEPS))
    comparison = Comparison(summary, write_reports(Study(folder), summary))
    files = ("report.md", "report.tex", "report.json", "table.csv", "report.html")
    texts = {name: (folder / name).read_text(encoding="utf-8-sig") for name in files}
    texts["report.html"] = texts["report.html"].partition("<main>")[2]
    return comparison, {**texts, "terminal": repr(comparison), "notebook": comparison._repr_html_()}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return reported(tmp_path_factory.mktemp("study"), SCORES)


def test_one_row_has_the_steps_the_scores_the_costs_and_both_differences(report):
    table = paper(report[0].summary)
    figures = ["Precision", "Recall", "mAP50", "mAP50-95", "Parameters", "GFLOPs", "FPS"]
    assert table.headers == ["Model", *STEPS, *figures, "vs baseline", "vs row before"]
    costs = ["2,590,035", "6.50", "50.0"]
    # Each interval reaches 2.776 × √(2/3) = 2.27 to either side. The row before the last is the last that was built.
    differences = ["+4.00 (+1.73 to +6.27)", "-1.00 (-3.27 to +1.27)"]
    assert table.rows[0] == ["base", "", "", "", "90.00", "80.00", "70.00", "50.00", *costs, "", ""]
    assert table.rows[2] == ["+ B", "✓", "✓", "", *["n/a"] * 7, "", ""]
    assert table.rows[3] == ["+ C", "✓", "✓", "✓", "90.00", "80.00", "70.00", "54.00", *costs, *differences]


def test_the_caption_is_true_of_failed_runs_and_of_one_seed(tmp_path):
    caption = paper(made_up_summary(tmp_path / "a", {**SCORES, "a": [0.5, "Diverged", 0.6]})).caption
    assert "with 95% intervals. For a, 1 of 3 runs failed. GFLOPs" in caption
    assert "interval" not in paper(made_up_summary(tmp_path / "b", {"base": [0.5], "a": [0.6]})).caption


def test_it_comes_first_everywhere(report):
    for name, text in report[1].items():
        before = text[: text.index("row before")]
        assert "Runs" not in before and "Latency" not in before and "have not learned" not in text, name


def test_the_csv_and_the_json_hold_numbers(report):
    row = list(csv.DictReader(report[1]["table.csv"].splitlines()))[3]
    assert (row["Model"], row[B], row["Parameters"], row["Folder"]) == ("'+ C", "✓", "2590035", "runs/abc")
    ends = [float(row[f"vs row before{end}"]) for end in ("", ": low", ": high")]
    assert ends == pytest.approx([-1, -3.267, 1.267], abs=1e-3)
    row = json.loads(report[1]["report.json"])["table"]["rows"][3]
    assert (row["steps"], row["figures"]["mAP50-95"]) == (list(STEPS), pytest.approx(54))
    assert row["differences"]["row before"]["low"] == pytest.approx(ends[1])


def test_a_narrow_or_chinese_console_can_show_it(report):
    text = as_terminal(report[0].summary, width=120, encoding="gbk")
    assert max(len(line) for line in text.splitlines() if line.startswith("-")) <= 120
    assert text.count("√") == 6 and "-1.00 (-3.27 to +1.27)" in text


def test_scores_near_zero_are_called_that_before_anything_else(tmp_path):
    comparison, texts = reported(tmp_path, {"base": [0, 1e-5, 0], "a": [0.004, 0.0041, 0.0042], "abc": [0, 0, 0]})
    assert '"not_learnt": true' in texts.pop("report.json")[:50]
    assert next(csv.DictReader(texts.pop("table.csv").splitlines()))["Warning"].startswith(
        "The models have not learned"
    )
    for name, text in texts.items():
        assert "The models have not learned: the best mAP50-95 is 0.41" in text[:100], name
    assert comparison.summary.rows[1].differences["baseline"].verdict == "nothing can be concluded"


def test_one_model_that_has_learnt_is_enough(tmp_path):
    assert not made_up_summary(tmp_path, {"base": [0.0], "other": [0.2]}).not_learnt


def test_a_classifier_must_beat_a_guess():
    assert 25 < unlearnt_score("classify", 4) < 30


def test_leaving_one_out_also_compares_with_all_the_steps(tmp_path):
    whole = Row("all", "abc", STEPS)
    layout = Layout([ROWS[0], whole, Row("no A", "abc", (B, C)), Row("no B", "a", (A, C))], STEPS, whole)
    table = paper(made_up_summary(tmp_path, SCORES, layout=layout))
    assert [row[-1] for row in (table.headers, *table.rows)] == [
        *("vs all steps", "", "", "same model", "+1.00 (-1.27 to +3.27)")
    ]


def test_segmentation_shows_the_masks_scores():
    keys = [f"{name}({part})" for part in "BM" for name in ("precision", "recall", "mAP50", "mAP50-95")]
    measures = common_measures([{"metrics": dict.fromkeys(keys), "sizes": {"small": 0}, "classes": {}}], "segment", [])
    assert [measure.key for measure in in_papers(measures, "segment")] == keys[4:]


@pytest.mark.parametrize(
    ("engine", "packages"),
    [("pdflatex", "booktabs"), ("pdflatex", "booktabs,amssymb,graphicx,CJKutf8"), ("xelatex", "booktabs,graphicx")],
)
def test_the_latex_compiles(report, tmp_path, engine, packages):
    needed = [f"{package}.sty" for package in packages.split(",")] + (["gbsnu6c.tfm"] if "CJK" in packages else [])
    if not shutil.which(engine) or subprocess.run(["kpsewhich", *needed], capture_output=True).returncode:
        pytest.skip(f"{engine} with {packages} is not installed")
    (tmp_path / "report.tex").write_text(report[1]["report.tex"], encoding="utf-8")
    text = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}\input{{report}}\end{{document}}"
    (tmp_path / "paper.tex").write_text(text, encoding="ascii")
    result = subprocess.run([engine, "-halt-on-error", "paper"], cwd=tmp_path, input=b"", capture_output=True)
    log = (tmp_path / "paper.log").read_text(encoding="utf-8", errors="replace")
    assert result.returncode == 0 and "Missing character" not in log, log
    assert "graphicx" not in packages or "Overfull" not in log
    assert (tmp_path / "paper.aux").read_text(encoding="utf-8").count("{table}") == 5
