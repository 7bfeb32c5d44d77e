import csv
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import pytest

from tests.study.made_up import made_up_summary
from yoloinject.study.folder import Study
from yoloinject.study.formats import as_terminal, markdown_text, spreadsheet_text
from yoloinject.study.latex import latex_text
from yoloinject.study.reports import write_reports

MODELS = ["=1+1", "_x $a^2$ & 注意力", "007"]
CLASS = "<script>alert(1)</script>|50%"
NOTE = "007: Skipped row 9 <i>, which is no block."


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    scores = dict(zip(MODELS, ([0.49, 0.50, 0.51], [0.44, 0.45, 0.46], [0.5, "<b>Boom</b>", 0.6]), strict=True))
    summary = made_up_summary(folder, scores, CLASS, [NOTE])
    with matplotlib.rc_context({"text.usetex": True}):  # the user's own style must not reach the plots
        write_reports(Study(folder), summary)
    return lambda name: (folder / name).read_text(encoding="utf-8-sig")


def test_the_page_stands_alone_and_names_stay_text(read):
    page = Page(read("report.html"))
    assert page.tags.count("svg") == 6  # each figure for a desk, and for a phone
    assert not {"script", "b", "img", "link"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
    assert {*MODELS, CLASS} <= set(page.texts)


@pytest.mark.parametrize("name", ["differences", "latency", "curves"])
def test_each_figure_names_every_model_as_it_is_spelt(read, name):
    assert set(MODELS) <= set(ElementTree.fromstring(read(f"plots/{name}.svg")).itertext())


def test_the_csv_has_no_formula_and_its_numbers_stay_numbers(read):
    rows = [row for row in csv.DictReader(read("report.csv").splitlines()) if row["measure"] == "mAP50-95"]
    assert [row["model"] for row in rows] == ["'=1+1", *MODELS[1:]]
    assert [float(rows[1][key]) for key in ("difference", "low", "high")] == pytest.approx([-5, -7.267, -2.733], 1e-3)


def test_the_json_keeps_names_exactly(read):
    models = json.loads(read("report.json"))["models"]
    assert [model["name"] for model in models] == MODELS
    assert models[0]["classes"]["0"]["label"] == f"AP {CLASS}"


def test_markdown_and_latex_rows_are_escaped(read):
    assert r"| \<script\>alert(1)\</script\>\|50% |" in read("report.md")
    name = r"\_x \$a\textasciicircum{}2\$ \& \chinesetext{注意力}{U+6CE8 U+610F U+529B}"
    assert name + r" & 3 & 45.00 $\pm$ 1.00 & $-$5.00 & " in read("report.tex")
    assert r"\textless{}/script\textgreater{}\textbar{}50\% & " in read("report.tex")


@pytest.mark.parametrize("name", ["=A1", "+1", "-1", "@SUM(A1)", " =A1"])
def test_a_spreadsheet_takes_no_name_for_a_formula(name):
    assert spreadsheet_text(name) == f"'{name}"


def test_notes_reach_every_report(read):
    assert NOTE in Page(read("report.html")).texts
    assert json.loads(read("report.json"))["notes"] == [NOTE]
    assert r"- 007: Skipped row 9 \<i\>" in read("report.md")
    assert f"% {NOTE}\n" in read("report.tex")


def test_markup_is_spelt_out():
    assert markdown_text(r"[a](b) *c* `d` \ &lt;") == r"\[a\](b) \*c\* \`d\` \\ \&lt;"
    assert latex_text(r"[1] \input{x} a--b #~") == r"{[}1{]} \textbackslash{}input\{x\} a-{}-b \#\textasciitilde{}"


def test_a_name_cannot_break_a_line_or_drive_the_terminal(tmp_path):
    assert r"a\nb\x1b[2J" in as_terminal(made_up_summary(tmp_path, {"base": [0.5]}, "a\nb\x1b[2J"))
